presets:
  seek:
    summary: "Seek: guided search for anything that can be named, on frozen OWL-ViT."
    input: {size: [768, 768]}
    backbone: owlvit
    branches:
      search:
        task_encoder: owlvit
        fusion: {part: match, dropout: 0.5}
        decoder: guided
        loss: likelihood
        tasks: [search]
        durations: true
        scanpath: {max_fixations: 12, stop: sample}
        train:
          lr: 1.0e-3
          weight_decay: 0.05
          average: 100
          epochs: 3
          images: 4
          states: 64
          flip: true
          validate_every: 1000
    quick: {train.epochs: 4, train.flip: false}
