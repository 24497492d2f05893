"""Any backbone, with every method; and the job that tries it first. All weights are random."""

import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import safetensors.torch
import timm
import torch
import torch.nn.functional as F
from timm.models import vision_transformer
from torch import nn

from tests.micro import CHECKOUT, NETWORK, Folder, model_settings, table_of
from tests.steps import trainer_on
from vos_core.component import setting
from vos_core.errors import InputError
from vos_core.models import imagenet, weights
from vos_core.models.backbone import Backbone
from vos_core.models.encoder import Encoder
from vos_core.models.timm_backbones import _feature_arguments
from vos_core.propagation.tracker import PLAIN_RULES, Tracker
from vos_core.runtime.inference import for_inference
from vos_core.runtime.runtime import Runtime
from vos_core.study.recipe import Network
from vos_core.training.objective import from_true_masks

SWIN, HIERA, DINOV2 = "swin_tiny_patch4_window7_224", "sam2_hiera_tiny", "vit_small_patch14_reg4_dinov2"
# These families have no small member, so the tests make their own entry points build fewer and narrower blocks.
SHRUNK = {
    SWIN: dict(embed_dim=16, depths=(2, 2, 2, 2), num_heads=(1, 1, 2, 2)),
    HIERA: dict(embed_dim=16, stages=(1, 2, 3, 2), global_att_blocks=(5,)),
    DINOV2: dict(embed_dim=48, depth=4, num_heads=2, init_values=1.0),
}
FAMILIES = ["test_resnet", "test_convnext", "mobilenetv3_small_050", SWIN, HIERA, DINOV2]
METHODS = {
    "masktrack": ("masktrack", {}),
    "feelvos": ("feelvos", {}),
    "stm-full": ("stm", {"memory_encoder": "full"}),
    "stm-light": ("stm", {"memory_encoder": "light"}),
}


@pytest.fixture(autouse=True)
def small_models(monkeypatch):
    create = timm.create_model
    monkeypatch.setattr(timm, "create_model", lambda name, **given: create(name, **SHRUNK.get(name, {}), **given))
    torch.manual_seed(0)


def encoder_of(backbone, stages=3, extra_channels=0):
    return Encoder(Network(**NETWORK | {"backbone": backbone, "stages": stages}), extra_channels)


def run_job(folder, backbone, stages=3, file=None, **settings):
    job = SimpleNamespace(data={"weights": "key"} if file else {})
    settings |= {"backbone": backbone, "stages": stages}
    imagenet.run(SimpleNamespace(settings=settings, job=job, folder=folder, file=lambda role: file))
    return folder / "weights.safetensors"


class Blocks(Backbone):
    """Its maps are the image's means over cells, so each level's right value is known."""

    cells: list[int] = setting([4, 8, 16, 32], "The side of a cell in each map.")

    def __init__(self):
        super().__init__()
        self.strides, self.channels = self.cells, [3] * len(self.cells)
        self.stem = nn.Conv2d(3, 3, 1, bias=False)
        nn.init.dirac_(self.stem.weight)

    def forward(self, images):
        return [F.avg_pool2d(self.stem(images), side) for side in self.cells]


class WrongStrides(Blocks):
    def forward(self, images):
        return [F.avg_pool2d(maps, 2) for maps in super().forward(images)]


class Broken(Blocks):
    def forward(self, images):
        return self.stam(images)


class NoBackward(Blocks):
    def forward(self, images):
        return [maps.sigmoid().mul_(2) for maps in super().forward(images)]


class Offline(Blocks):
    def load_pretrained(self):
        Path("absent.pt").read_bytes()


def own(name, **settings):
    return {"name": f"{__name__}:{name}", **settings}


@pytest.mark.parametrize("second", [False, True])
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("backbone", FAMILIES)
def test_each_family_trains_and_segments_with_each_method(backbone, method, second, clips, generated_video):
    """Over its cases, a family meets each method with and without a head start, and all four ways to run."""
    turn = list(METHODS).index(method)
    runtime = Runtime("bf16" if (turn + second) % 2 else "fp32", tuned=turn // 2 != second)
    name, options = METHODS[method]
    settings = model_settings(name, options=options, backbone=backbone, stages=3 + turn % 2, head_start=second)
    trainer = trainer_on(settings, clips[:1], from_true_masks, runtime)  # crops of 64x64
    encoder = weights.encoders(trainer.model)[-1]
    before = {key: tensor.clone() for key, tensor in encoder.backbone.named_parameters()}
    [(loss, _)] = trainer.steps()
    changed = [key for key, tensor in encoder.backbone.named_parameters() if not tensor.equal(before[key])]
    assert loss.isfinite() and len(changed) > 5
    assert any(key.endswith(".extra") for key in changed) == (method in ("masktrack", "stm-full"))

    model = for_inference(runtime, trainer.model)
    logits, predict = [], model.predict
    model.predict = lambda *arguments: logits.append(predict(*arguments)) or logits[-1]
    tracker, frame = Tracker(model, PLAIN_RULES, runtime), np.zeros((48, 80, 3), np.uint8)
    frame[:, :64], given = generated_video.read_frame(0), np.pad(generated_video.read_mask(0), ((0, 0), (0, 16)))
    tracker.step(frame, given)
    assert tracker.step(frame).shape == (48, 80)
    assert logits[0].shape == (1, len(tracker.ids), 48, 80) and logits[0].isfinite().all() and logits[0].std() > 0


@pytest.mark.parametrize("stages", [3, 4])
@pytest.mark.parametrize("backbone", FAMILIES)
def test_levels_have_their_strides_and_channels_at_any_size_and_training_drops_nothing(backbone, stages):
    encoder = encoder_of(backbone, stages).train()
    for height, width in [(32, 32), (48, 112), (240, 32)]:
        levels, deep = encoder(images := torch.randn(1, 3, height, width))
        expected = [(c, height // s, width // s) for c, s in zip(encoder.channels, (4, 8, 16, 16), strict=False)]
        assert len(levels) == stages and [level.shape[1:] for level in levels] == expected
        assert deep.shape[-2:] == (height // 16, width // 16)
    assert not any(module.training for module in encoder.backbone.modules())
    assert encoder(images)[1].equal(deep)


@pytest.mark.parametrize("cells", [[4, 8, 16, 32], [2, 4, 8, 16, 16]])
def test_padding_and_resampling_keep_each_map_in_place(cells):
    """Inside a ramp, both a cell's mean and bilinear resampling give the value at the cell's centre."""
    ramp = torch.arange(176.0).expand(1, 3, 80, -1) * torch.tensor([1, 2, -1]).view(3, 1, 1) + 1
    encoder = encoder_of(own("Blocks", cells=cells), stages=4)
    levels = encoder(ramp)[0]
    for level, stride in zip(levels, (4, 8, 16, 16), strict=True):
        inside = (..., slice(1, -2), slice(1, -2))
        torch.testing.assert_close(level[inside], F.avg_pool2d(ramp, stride)[inside], atol=1e-2, rtol=1e-4)


def test_a_users_maps_at_stride_14_are_brought_to_stride_16_and_get_fine_levels():
    image = torch.zeros(1, 3, 224, 240)
    image[..., 192:208, 176:192] = 1
    levels, _ = encoder_of(own("Blocks", cells=[14]))(image)
    assert [level.shape[-2:] for level in levels] == [(56, 60), (28, 30), (14, 15)]
    assert divmod(levels[2][0, 0].argmax().item(), 15) == (12, 11)


@pytest.mark.parametrize("backbone", ["test_convnext", SWIN, HIERA, DINOV2])
def test_a_huge_channel_in_a_residual_stream_does_not_drown_the_others(backbone):
    encoder, images = encoder_of(backbone), torch.randn(1, 3, 64, 96)
    expected = encoder(images)[0]

    def inflate(module, inputs, maps):
        for one in maps:
            one.select(-1 if backbone == SWIN else 1, 0).mul_(100).add_(500)

    encoder.backbone.register_forward_hook(inflate)
    torch.testing.assert_close(encoder(images)[0], expected, atol=0.1, rtol=0.1)


@pytest.mark.parametrize("backbone", ["test_resnet", "mobilenetv3_small_050", "test_efficientnet"])
def test_a_dilated_backbone_is_timms_own_with_the_same_names_and_random_draws(backbone):
    encoder = encoder_of(backbone, stages=4)
    torch.manual_seed(0)
    timms = timm.create_model(backbone, features_only=True, output_stride=16, out_indices=(1, 2, 3, 4)).eval()
    torch.testing.assert_close(encoder.imagenet_tensors(), dict(timms.state_dict()), atol=0, rtol=0)
    images = torch.randn(1, 3, 48, 80)
    torch.testing.assert_close(encoder(images)[0], timms(images), atol=0, rtol=0)


@pytest.mark.parametrize("backbone", ["tf_mobilenetv3_small_075", "test_nfnet", "mobileone_s0", SWIN, own("Blocks")])
def test_extra_channels_leave_any_stem_as_it_was(backbone):
    """Stems with same padding, standardised weights, several convs, patches, and a user's."""
    plain, wider = encoder_of(backbone, stages=2), encoder_of(backbone, stages=2, extra_channels=4)
    wider.load_imagenet(plain.imagenet_tensors())
    inputs = torch.randn(1, 7, 528, 48).contiguous(memory_format=torch.channels_last)
    found, expected = wider(inputs)[0][0], plain(inputs[:, :3])[0][0]
    assert 0 < (found - expected).norm() < 0.01 * expected.norm()
    found.sum().backward()
    extra = [tensor for name, tensor in wider.named_parameters() if name.endswith(".extra")]
    assert extra and all(tensor.grad.any() for tensor in extra)


def test_a_frozen_vit_has_no_backward_pass_and_its_branch_learns_the_masks_at_the_full_rate(clips):
    settings = model_settings("masktrack", backbone=DINOV2)
    trainer = trainer_on(settings, clips, from_true_masks, Runtime("fp32"), backbone_rate=0)
    encoder, traced = trainer.model.encoder, []
    encoder.backbone.register_forward_hook(lambda _, inputs, maps: traced.extend(one.requires_grad for one in maps))
    first_conv = encoder.branch.convs[0][0].weight
    before = first_conv.detach().clone()
    list(trainer.steps())
    assert traced == [False, False]
    assert (first_conv - before)[:, 3:].abs().max().item() == pytest.approx(2e-3, rel=0.01)  # Adam's first step


def test_a_vit_keeps_no_block_after_the_last_that_it_uses(monkeypatch):
    monkeypatch.setitem(SHRUNK, "vit_tiny_patch16_224", dict(embed_dim=24))
    backbone = encoder_of("vit_tiny_patch16_224").backbone
    assert (list(backbone.out_indices), len(backbone.model.blocks)) == ([7, 9], 10)


def test_frozen_positions_are_resampled_once_for_a_size_and_again_for_new_weights(monkeypatch):
    encoder, other, images = encoder_of(DINOV2), encoder_of(DINOV2), torch.randn(2, 3, 48, 80)
    expected = [one(images)[0][-1] for one in (encoder, other)]  # they can learn, so this is timm's own way
    calls, resample = [], vision_transformer.resample_abs_pos_embed
    monkeypatch.setattr(
        vision_transformer, "resample_abs_pos_embed", lambda *a, **k: calls.append(1) or resample(*a, **k)
    )
    encoder.requires_grad_(False)
    for _ in range(2):
        torch.testing.assert_close(encoder(images)[0][-1], expected[0])
    assert len(calls) == 1
    encoder.load_imagenet(other.imagenet_tensors())
    torch.testing.assert_close(encoder(images)[0][-1], expected[1])


def test_patches_of_14_give_what_they_would_of_a_frame_at_that_scale(tmp_path):
    original = timm.create_model(DINOV2, dynamic_img_size=True).eval()
    safetensors.torch.save_file(original.state_dict(), file := tmp_path / "dinov2.safetensors")
    encoder = encoder_of(DINOV2, stages=4)
    encoder.load_imagenet(weights.load_tensors(run_job(tmp_path, DINOV2, 4, file)))
    small, large = (
        F.interpolate(smooth, scale_factor=patch, mode="bicubic")
        for smooth in [torch.randn(1, 3, 3, 5)]
        for patch in (14, 16)
    )
    [expected] = original.forward_intermediates(small, [3], intermediates_only=True)
    assert F.cosine_similarity(encoder(large)[0][-1], F.instance_norm(expected)).min() > 0.98


@pytest.mark.parametrize(
    ("backbone", "stages", "cause"),
    [
        ("hiera_tiny_224", 2, "has a fixed input size, 224x224"),
        ("resnet81", 3, "timm has no model 'resnet81'. Try .*resnet18"),
        ("resnet18.tv", 3, "no weights 'tv' for resnet18.*resnet18.tv_in1k"),
        ("crossvit_9_240", 3, "feature maps at strides 12.* 17; methods need"),
        ("nest_tiny", 4, "network.stages: .* too few for 4 stages. Set it to 3"),
        (DINOV2, 2, "network.stages: .* would use none of it"),
        ("starnet_s050", 3, "timm has no pretrained starnet_s050"),
        (own("WrongStrides"), 3, "but its channels and strides say"),
        (own("Broken"), 3, r"no attribute 'stam'. See test_backbones.py, line \d+"),
        (own("NoBackward"), 3, "modified by an inplace operation"),
        (own("Blocks"), 3, "has no `load_pretrained`"),
        (own("Offline"), 3, "fails in `load_pretrained`: FileNotFoundError"),
    ],
)
def test_a_backbone_that_cannot_work_is_refused_by_its_cause(tmp_path, backbone, stages, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        run_job(tmp_path, backbone, stages)
    assert "\n" not in str(refusal.value) and "download" not in str(refusal.value) and not list(tmp_path.iterdir())


def test_a_model_without_feature_maps_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(timm, "create_model", lambda name, **given: nn.Linear(3, 3))
    _feature_arguments.cache_clear()  # another test may have built the real one
    with pytest.raises(InputError, match="resnet10t has no feature maps"):
        run_job(tmp_path, "resnet10t")


def test_only_a_failed_download_is_blamed_on_the_download(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert not run_job(tmp_path, "test_resnet", pretrained=False).exists()
    with pytest.raises(InputError, match=r"Could not download .*timm/test_resnet.r160_in1k.*backbone_weights=FILE"):
        run_job(tmp_path, "test_resnet")
    misfit = {"conv1.0.weight": torch.ones(1)}
    monkeypatch.setattr("timm.models._builder.load_state_dict_from_hf", lambda *_, **__: misfit)
    with pytest.raises(InputError, match=r"cannot load its pretrained weights: .*size mismatch"):
        run_job(tmp_path, "test_resnet")


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (dict(model_name="test_convnext"), "it lacks conv1.0.weight"),
        (dict(model_name="test_resnet", layers=(2, 1, 1, 1)), "deeper model, with layer1.1"),
        (dict(model_name="test_resnet", stem_width=8), "size mismatch"),
    ],
)
def test_a_file_of_another_model_is_refused(tmp_path, other, cause):
    other = dict(other)
    tensors = timm.create_model(other.pop("model_name"), **other).state_dict()
    safetensors.torch.save_file(tensors, file := tmp_path / "other.safetensors")
    with pytest.raises(InputError, match=f"other.safetensors does not hold timm's test_resnet: .*{cause}"):
        run_job(tmp_path, "test_resnet", file=file)


@pytest.mark.parametrize("head", [{}, {"num_classes": 0}, {"num_classes": 7}])
def test_a_file_may_have_any_classifier(tmp_path, head):
    tensors = timm.create_model("test_resnet", **head).state_dict()
    safetensors.torch.save_file(tensors, file := tmp_path / "mine.safetensors")
    stored = weights.load_tensors(run_job(tmp_path, "test_resnet", file=file))
    assert stored.keys() == encoder_of("test_resnet").imagenet_tensors().keys()
    assert all(tensor.equal(tensors[name]) for name, tensor in stored.items())


def test_a_cut_file_is_called_damaged(tmp_path):
    (file := tmp_path / "cut.safetensors").write_bytes(safetensors.torch.save({"weight": torch.ones(99)})[:-9])
    with pytest.raises(InputError, match=r"cut\.safetensors is damaged"):
        run_job(tmp_path, "test_resnet", file=file)


def test_the_documented_backbone_goes_through_real_jobs_and_one_that_cannot_work_stops_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # the example reads a relative path
    [source] = re.findall(r"```python\n(.*?)```", (CHECKOUT / "docs/backbones.md").read_text(), re.DOTALL)
    backbone = {"name": "mine:Patches", "width": 8}
    study = Folder(tmp_path, table_of("msk-m"), {"network": {"backbone": backbone}, "train": {"backbone_rate": 0}})
    study.change({"backbone_weights": "imagenet"})
    (study.path / "mine.py").write_text(source)
    exec(source, namespace := {})
    pretrained = namespace["Patches"](width=8).state_dict()
    safetensors.torch.save_file(pretrained, study.path / "patches.safetensors")
    status, output = study.build_apart("msk-m")
    assert status == 0, output
    trained = weights.load_tensors(study.job("msk-m", "train") / "weights.safetensors")
    assert all(trained[f"encoder.backbone.{name}"].equal(tensor) for name, tensor in pretrained.items())
    assert study.scores("msk-m")

    (study.path / "mine.py").write_text(source.replace("strides = (4, 8, 16)", "strides = (2, 4, 8, 16)"))
    study.change({"backbone_weights": "random"})
    status, output = study.build_apart("msk-m")
    assert status != 0 and "must set `channels` and `strides`" in output
    assert not (study.job("msk-m", "train") / "record.json").exists()
