# Minutes of one GPU: STM at the paper's size, with the small studies' aids. Give it after workflow/studies/paper.yaml.
name: paper-size-stm
youtube_vos: none
tables: [stm]
network: {head_start: true}
stm: {reads: separate}
train: {epochs: null, steps: 700, batch: 16, rate: 5e-4, backbone_rate: 0.04, dice: 1, mask_noise: 1.5}
compute: {threads: 12, micro_batch: 16}
matrix:
  cells:
    stm_fast-memory: {base: stm_fast, infer: {memory_every: 5}}
  tables:
    stm:
      title: STM at the paper's size, and its fast variant
      columns: {Model: [], Memory: [infer.memory_every]}
      groups:
        - - {labels: [STM, none], cell: stm-baseline}
          - {labels: [Fast STM, none], cell: stm_fast}
          - {labels: [STM, every 5th], cell: stm-memory}
          - {labels: [Fast STM, every 5th], cell: stm_fast-memory}
