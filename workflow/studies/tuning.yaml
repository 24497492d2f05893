# Trials for laptop.yaml and modern.yaml, each trained on two thirds of the train videos and scored on the rest.
# The defaults are laptop.yaml's, and each method has eleven trials. It is meant for a GPU, and has not been run.
name: tuning
davis: download  # or --config davis=PATH
stills: none
tables: [msk, feel, stm, modern]
test_dev: false
tuning_share: 0.34

network: {backbone: resnet18.tv_in1k, stages: 3, width: 32, skip_width: 16, aspp_rates: [2, 4], resolution: 256}
feelvos: {embedding: 48, radius: 6, reference_pixels: 256, head_layers: 2}
stm: {key: 96, value: 16, reads: separate}

train:
  data: {davis: {held_out: 0}}
  steps: 400
  batch: 8
  crop: 128
  rate: 3e-3
  backbone_rate: {masktrack: 0.02, others: 0}
  mask_noise: {feelvos: 1.5, stm: 1.5, others: 0}
finetune: {samples_per_object: 40, samples_per_video: 64, rate: 1e-3, bend: true, mask_noise: 1}

matrix:
  cells:
    msk-old: {base: msk-ref, split: holdout}
    msk-large-crops:
      base: msk-old
      train: &large_crops {steps: 1000, crop: 256, batch: 3, augmentation: {name: color_jitter, hue: 0.1, per_frame: 0.2}}
    msk-head:
      base: msk-large-crops
      network: {width: 48}
      masktrack: {colour_maps: true, previous_image: difference, cue_scale: 0}
      train: {mask_noise: 1.5}
    msk-small-crops: {base: msk-head, train: {crop: 128, batch: 8}}
    msk-paste: {base: msk-head, train: {paste: 0.5}}
    msk-backbone: {base: msk-paste, train: {rate: 1e-3, backbone_rate: 0.1}}
    msk-weak: {base: msk-head, cues: M}
    msk-weak-paste: {base: msk-weak, masktrack: {gain: 2}, train: {paste: 0.5, distort_masks: true, mask_noise: 1}}
    msk-ft:
      base: msk-head
      stages: [train, finetune]
      finetune: &gentle {samples_per_object: 48, rate: 5e-4, schedule: {name: cosine, warmup: 0.1}, augmentation: {name: color_jitter, brightness: 0.3, contrast: 0.3, saturation: 0.3, hue: 0.04, per_frame: 0.8}}
    msk-ft-paste: {base: msk-ft, finetune: {paste: 0.5, backbone_rate: 0.1}}
    msk-own-masks:
      base: msk-weak
      stages: [train, bptt]
      bptt: {frames: 4, rate: 1e-3, schedule: {name: cosine, warmup: 0.1}}

    feel-old: {base: feel-ref, split: holdout}
    feel-large-crops: {base: feel-old, train: *large_crops}
    feel-head:
      base: feel-large-crops
      network: {width: 48}
      feelvos: {embedding: 64, radius: 8, reference_pixels: 512, head_layers: 3}
    feel-small-crops: {base: feel-head, train: {crop: 128, batch: 8}}
    feel-paste: {base: feel-head, train: {paste: 0.5}}
    feel-backbone: {base: feel-paste, train: {rate: 1e-3, backbone_rate: 0.1}}
    feel-weak: {base: feel-head, cues: M+I}
    feel-weak-paste: {base: feel-weak, train: {paste: 0.5, mask_noise: 2}}
    feel-ft: {base: feel-head, stages: [train, finetune], finetune: *gentle}
    feel-ft-paste: {base: feel-ft, finetune: {paste: 0.5, backbone_rate: 0.1}}
    feel-own-masks:
      base: feel-head
      stages: [train, bptt]
      bptt: {frames: 4, rate: 1e-3, schedule: {name: cosine, warmup: 0.1}, reference: distant}

    stm-old: {base: stm-ref, split: holdout}
    stm-large-crops: {base: stm-old, train: *large_crops}
    stm-head: {base: stm-large-crops, network: {width: 48}, stm: {key: 128, context_rates: [1, 2, 4]}}
    stm-small-crops: {base: stm-head, train: {crop: 128, batch: 8}}
    stm-paste: {base: stm-head, train: {paste: 0.5}}
    stm-backbone: {base: stm-paste, train: {rate: 1e-3, backbone_rate: 0.1}}
    stm-weak: {base: stm-head, cues: M+I}
    stm-weak-paste: {base: stm-weak, stm: {locality: 24}, train: {paste: 0.5}}
    stm-ft: {base: stm-head, stages: [train, finetune], finetune: *gentle}
    stm-ft-paste: {base: stm-ft, finetune: {paste: 0.5, backbone_rate: 0.1}}
    stm-own-masks:
      base: stm-head
      stages: [train, bptt]
      bptt: {frames: 4, rate: 1e-3, schedule: {name: cosine, warmup: 0.1}, reference: distant}

    two:
      base: stm-large-crops
      network: {backbone: "vos_core.models.two_backbones:TwoBackbones", width: 64, skip_width: 32, resolution: 384}
      stm: {key: 128, context_rates: [1, 2, 4], locality: 48}
      train: {batch: 4, rate: 2e-3, paste: 0.5}
    two-global: {base: two, stm: {locality: 0}}
    two-no-paste: {base: two, train: {paste: 0}}
    two-vit-alone: {base: two, network: {backbone: vit_small_patch14_reg4_dinov2.lvd142m}}
    two-joint: {base: two, stm: {joint_objects: true, other_masks: true}, train: {objects: 2}}
    two-top-k: {base: two, stm: {top_k: 20}}
    two-memory: {base: two, infer: {memory_every: 5, memory_cap: 4}}
    two-ft: {base: two, stages: [train, finetune], finetune: *gentle}
    two-own-masks:
      base: two
      stages: [train, bptt]
      bptt: {frames: 4, rate: 1e-3, schedule: {name: cosine, warmup: 0.1}, reference: distant}

  tables:
    msk:
      title: Trials of MaskTrack
      columns: {Trial: []}
      groups:
        - - {labels: [msk-old], cell: msk-old}
          - {labels: [msk-large-crops], cell: msk-large-crops}
          - {labels: [msk-head], cell: msk-head}
          - {labels: [msk-small-crops], cell: msk-small-crops}
          - {labels: [msk-paste], cell: msk-paste}
          - {labels: [msk-backbone], cell: msk-backbone}
          - {labels: [msk-weak], cell: msk-weak}
          - {labels: [msk-weak-paste], cell: msk-weak-paste}
          - {labels: [msk-ft], cell: msk-ft}
          - {labels: [msk-ft-paste], cell: msk-ft-paste}
          - {labels: [msk-own-masks], cell: msk-own-masks}
    feel:
      title: Trials of FEELVOS
      columns: {Trial: []}
      groups:
        - - {labels: [feel-old], cell: feel-old}
          - {labels: [feel-large-crops], cell: feel-large-crops}
          - {labels: [feel-head], cell: feel-head}
          - {labels: [feel-small-crops], cell: feel-small-crops}
          - {labels: [feel-paste], cell: feel-paste}
          - {labels: [feel-backbone], cell: feel-backbone}
          - {labels: [feel-weak], cell: feel-weak}
          - {labels: [feel-weak-paste], cell: feel-weak-paste}
          - {labels: [feel-ft], cell: feel-ft}
          - {labels: [feel-ft-paste], cell: feel-ft-paste}
          - {labels: [feel-own-masks], cell: feel-own-masks}
    stm:
      title: Trials of STM
      columns: {Trial: []}
      groups:
        - - {labels: [stm-old], cell: stm-old}
          - {labels: [stm-large-crops], cell: stm-large-crops}
          - {labels: [stm-head], cell: stm-head}
          - {labels: [stm-small-crops], cell: stm-small-crops}
          - {labels: [stm-paste], cell: stm-paste}
          - {labels: [stm-backbone], cell: stm-backbone}
          - {labels: [stm-weak], cell: stm-weak}
          - {labels: [stm-weak-paste], cell: stm-weak-paste}
          - {labels: [stm-ft], cell: stm-ft}
          - {labels: [stm-ft-paste], cell: stm-ft-paste}
          - {labels: [stm-own-masks], cell: stm-own-masks}
    modern:
      title: Trials of STM with DINOv2
      columns: {Trial: []}
      groups:
        - - {labels: [two], cell: two}
          - {labels: [two-global], cell: two-global}
          - {labels: [two-no-paste], cell: two-no-paste}
          - {labels: [two-vit-alone], cell: two-vit-alone}
          - {labels: [two-joint], cell: two-joint}
          - {labels: [two-top-k], cell: two-top-k}
          - {labels: [two-memory], cell: two-memory}
          - {labels: [two-ft], cell: two-ft}
          - {labels: [two-own-masks], cell: two-own-masks}
