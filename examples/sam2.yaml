matrix:
  cells:
    sam2: {tracker: "examples.sam2:Sam2", options: {name: facebook/sam2.1-hiera-tiny}}
  tables:
    sam:
      title: SAM 2.1 as a reference
      columns: {Method: [method]}
      groups:
        - - {labels: [STM], cell: stm-ref}
          - {labels: [SAM 2.1 tiny], cell: sam2}
      notes: [SAM 2.1 was trained elsewhere on far more data.]
