matrix:
  cells:
    siamese: {method: "examples.siamese:Siamese", cues: M+I+Ref, options: {kernel: 3}}
  tables:
    examples:
      title: A fourth method beside STM
      columns: {Method: [method]}
      groups:
        - - {labels: [STM], cell: stm-ref}
          - {labels: [Siamese], cell: siamese}
