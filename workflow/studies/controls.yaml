# Positive controls: four generated tasks that only one thing can solve, and a sham of each. See docs/controls.md.
name: controls
seeds: [0, 1, 2]
tables: [previous_image, reference, own_errors, fine_tuning]
test_dev: false
stills: none

generated: {seed: 0, height: 64, width: 64, frames: 12, train: 80, val: 24, test_dev: 1, stills: 1}
datasets:
  camouflage: {task: camouflage}
  camouflage-sham: {task: camouflage, sham: true}
  occlusion: {task: occlusion}
  occlusion-sham: {task: occlusion, sham: true}
  cuts: {task: cuts}
  cuts-sham: {task: cuts, sham: true}
  rims: {task: rims}
  rims-sham: {task: rims, sham: true}

# At stride 16, an object would be a single cell.
network: {resolution: 64, stages: 2, aspp_rates: []}
masktrack: {previous_image: difference, colour_maps: true}
stm: {reads: separate, affinity: l2}
train:
  steps: 200
  batch: 4
  crop: 64
  rate: 3e-3
  kept_frames: 0
bptt: {share: 0.5, frames: 4}
compute: {watches: 0}

matrix:
  cells:
    # Every other cell is based on this one, so name the method here.
    tested: {method: masktrack, cues: M+I, stages: [finetune], evaluate_on: rims}

    with-image:
      base: tested
      cues: M+I
      stages: [train]
      train: {data: {davis: {weight: 0}, camouflage: {max_gap: 1}}}
      evaluate_on: camouflage
    without-image: {base: with-image, cues: M}

    with-reference:
      base: tested
      cues: M+I+Ref
      stages: [train]
      # A clip's first previous frame always shows the object, so it takes four frames to see it come back.
      train: {frames: 4, data: {davis: {weight: 0}, occlusion: {max_gap: 1}}}
      evaluate_on: occlusion
    without-reference: {base: with-reference, cues: M+I}

    with-bptt:
      base: tested
      stages: [train, bptt]
      # BPTT needs a model that tracks already. Without the head start, STM takes 200 steps to begin to match.
      train: {steps: 400, data: {davis: {weight: 0}, cuts: {max_gap: 1}}}
      evaluate_on: cuts
    without-bptt: {base: with-bptt, stages: [train, extra]}

    with-tuning:
      base: tested
      stages: [train, finetune]
      train: {data: {davis: {weight: 0}, rims: {max_gap: 1}}}
    without-tuning: {base: with-tuning, stages: [train]}

  tables:
    previous_image:
      title: The previous image, where only motion shows the object
      columns: {Cues: [cues]}
      datasets: [camouflage, camouflage-sham]
      groups: [[{labels: [M], cell: without-image}, {labels: [M+I], cell: with-image}]]
    reference:
      title: The reference, where look-alikes come back from a full occlusion
      columns: {Cues: [cues]}
      datasets: [occlusion, occlusion-sham]
      groups: [[{labels: [M+I], cell: without-reference}, {labels: [M+I+Ref], cell: with-reference}]]
    own_errors:
      title: Training on one's own errors, where cuts force them
      columns: {BPTT: [stages]}
      datasets: [cuts, cuts-sham]
      groups: [[{labels: [no], cell: without-bptt}, {labels: [yes], cell: with-bptt}]]
    fine_tuning:
      title: Fine-tuning, where the first mask contradicts the training set
      columns: {FT: [stages]}
      datasets: [rims, rims-sham]
      groups:
        - - {labels: [no], cell: without-tuning}
          - {labels: [yes], cell: with-tuning}
          - {labels: [Only], cell: tested}

  claims:
    image:
      text: The previous image gains at least 10 G.
      at_least: 10
      contrasts: [{cell: with-image, versus: without-image}]
    image-sham:
      text: A previous image of other textures gains at most 5 G.
      at_most: 5
      contrasts: [{cell: with-image-on-camouflage-sham, versus: without-image-on-camouflage-sham}]
    reference:
      text: The reference gains at least 10 G.
      at_least: 10
      contrasts: [{cell: with-reference, versus: without-reference}]
    reference-sham:
      text: A reference that shows a look-alike gains at most 5 G.
      at_most: 5
      contrasts: [{cell: with-reference-on-occlusion-sham, versus: without-reference-on-occlusion-sham}]
    bptt:
      text: BPTT gains at least 10 G over as many ordinary steps.
      at_least: 10
      contrasts: [{cell: with-bptt, versus: without-bptt}]
    bptt-sham:
      text: Where the spot marks a look-alike, BPTT gains at most 5 G.
      at_most: 5
      contrasts: [{cell: with-bptt-on-cuts-sham, versus: without-bptt-on-cuts-sham}]
    tuning:
      text: Fine-tuning gains at least 10 G.
      at_least: 10
      contrasts: [{cell: with-tuning, versus: without-tuning}]
    tuning-sham:
      text: Fine-tuning on masks that agree with the training set gains at most 5 G.
      at_most: 5
      contrasts: [{cell: with-tuning-on-rims-sham, versus: without-tuning-on-rims-sham}]
    # The paper's claims are about other cells.
    1: null
    2: null
    3: null
    4: null
    5: null
    6: null
    7: null
    8: null
    9: null
    10: null
