import pytest
import timm
import torch

from tests.micro import model_settings
from vos_core.errors import InputError
from vos_core.models import weights
from vos_core.models.two_backbones import TwoBackbones

SMALL = {"fine": "test_resnet.r160_in1k", "coarse": "test_vit.r160_in1k"}


@torch.no_grad()
def test_the_conv_net_alone_sees_masks_and_its_maps_are_timms():
    choice = {"name": "vos_core.models.two_backbones:TwoBackbones", **SMALL}
    (encoder,) = weights.encoders(weights.build(model_settings("masktrack", "M", backbone=choice, stages=3)))
    backbone, plain = encoder.backbone, timm.create_model(SMALL["fine"], features_only=True, out_indices=(1, 2)).eval()
    plain.load_state_dict({name: t for name, t in backbone.conv_net.state_dict().items() if "extra" not in name})
    images = torch.rand(1, 3, 32, 48)
    empty, masked = (backbone(torch.cat([images, torch.full((1, 1, 32, 48), value)], 1)) for value in (0.0, 100.0))
    torch.testing.assert_close(empty[:2], plain(images))
    assert [maps.shape[1:] for maps in empty] == [
        (channels, 32 // stride, 48 // stride) for channels, stride in zip(backbone.channels, (4, 8, 16), strict=True)
    ]
    assert [torch.equal(*pair) for pair in zip(empty, masked, strict=True)] == [False, False, True]


@pytest.mark.parametrize(
    ("wrong", "cause"), [({"coarse": SMALL["fine"]}, "`coarse` a ViT"), ({"fine": "resnet10t"}, "normalise")]
)
def test_a_pair_that_does_not_fit_is_refused(wrong, cause):
    with pytest.raises(InputError, match=cause):
        TwoBackbones(**SMALL | wrong)
