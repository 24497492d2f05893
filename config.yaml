# The `demo` study, and the defaults of every other: generated videos and a tiny network, for any machine.
# Override with --configfile (see workflow/studies/) or --config. docs/settings.md explains each setting.
name: demo
results: results
seeds: [0]
tables: all  # or some: [1, 3]
test_dev: true

# Data
davis: generated  # or download, or a path
youtube_vos: none  # or a path
stills: generated  # or a path; with none, pretraining uses single training frames
datasets: {}  # your own: see docs/data.md
evaluate_on: davis
generated: {seed: 0, height: 128, width: 224, frames: 20, train: 40, val: 8, test_dev: 4, stills: 100}
downloads:
  train_val:
    url: https://data.vision.ee.ethz.ch/csergi/share/davis/DAVIS-2017-trainval-480p.zip
    sha256: e3d0b5b77c3d031b000a19e0e25e3e2cac65d183755601bc2cf066df1a2aa492
    videos: 30
  test_dev:
    url: https://data.vision.ee.ethz.ch/csergi/share/davis/DAVIS-2017-test-dev-480p.zip
    sha256: null
    videos: 30

# Models
network:
  backbone: test_resnet.r160_in1k  # timm's smallest ResNet with ImageNet weights
  stages: 3
  width: 24
  skip_width: 16
  aspp_rates: [2, 4]
  resolution: 128
  head_start: true  # not in the paper: each method tracks before it is trained
backbone_weights: imagenet  # or a .safetensors file
feelvos: {embedding: 32, radius: 4, reference_pixels: 256, head_layers: 2}
stm: {key: 48, value: 16, memory_encoder: light, other_masks: false, reads: joint}

# Stages
train:
  data:
    davis: {weight: 5, max_gap: 3, held_out: 2}
    youtube_vos: {weight: 1, max_gap: 1, held_out: 0}
  steps: 260
  epochs: null
  batch: 3
  crop: 128  # smaller crops give group norm other statistics than whole frames do
  rate: 1e-3  # or one per method; at 3e-3, MaskTrack can fall back to copying its mask
  poly_power: 0.9
  backbone_rate: 0.1
  dice: 1
  distort_masks: false
  mask_noise: 0
pretrain: {share: 0.5}
bptt: {share: 0.2}
finetune: {per: dataset, samples_per_object: 16, samples_per_video: 48, rate: 5e-4, bend: false, mask_noise: 0}
infer: {feedback: soft, background: const, normalisation: none, memory_every: 0, memory_cap: 30}

# Computing
precision: auto
tuned: true
compute:
  threads: null
  devices: 1
  micro_batch: null
  chunk: 8
  checkpoint_seconds: 120
  watches: 2
  store_gb: 16
  cuda_graphs: false  # these two are for GPUs: see docs/performance.md before turning them on
  compile: false
