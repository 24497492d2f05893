# Real DAVIS on a CPU: ResNet-18 at reduced resolution, scored at 480p. Settings were chosen on held-out train videos.
name: laptop
davis: download  # or --config davis=PATH
stills: none

network: {backbone: resnet18.tv_in1k, stages: 3, width: 32, skip_width: 16, aspp_rates: [2, 4], resolution: 176}
feelvos: {embedding: 48, radius: 6, reference_pixels: 512, head_layers: 2}
stm: {key: 96, value: 16}

train:
  steps: 400
  batch: 4
  crop: 128
  rate: 3e-3
  backbone_rate: 0  # at this budget, more steps gain more than a trained backbone does
finetune: {samples_per_object: 20, samples_per_video: 64, rate: 1e-3}
compute: {watches: 1}
