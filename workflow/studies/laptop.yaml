# Real DAVIS on a CPU: ResNet-18 at reduced resolution, scored at 480p. Settings were chosen on held-out train videos;
# docs/method.md says what each departure from the paper is for. From those runs, the best cell should be stm-all.
name: laptop
davis: download  # or --config davis=PATH
stills: none

network: {backbone: resnet18.tv_in1k, stages: 3, width: 32, skip_width: 16, aspp_rates: [2, 4], resolution: 256}
feelvos: {embedding: 48, radius: 6, reference_pixels: 256, head_layers: 2}
stm: {key: 96, value: 16, reads: separate}

train:
  data: {davis: {held_out: 0}}
  steps: 400
  batch: 8
  crop: 128
  rate: 3e-3
  backbone_rate: {masktrack: 0.02, others: 0}  # MaskTrack sees its cues only through the backbone
  mask_noise: {feelvos: 1.5, stm: 1.5, others: 0}
finetune: {samples_per_object: 40, samples_per_video: 64, rate: 1e-3, bend: true, mask_noise: 1}
