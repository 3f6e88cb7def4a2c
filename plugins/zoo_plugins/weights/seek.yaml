presets:
  seek:
    summary: "Seek: guided search for anything that can be named, on frozen OWL-ViT."
    notes: >-
      Give it a noun or a sentence in English as the task, such as "dog" or "where is the exit?".
      It also gives the chance that the thing is there. The task "search" names nothing.


      As shipped, its guidance is fitted to people's published rates on COCO-Search18 and checked on
      model-labelled boxes. It has not been scored against people searching for a word. The figures
      that it is fitted to are that people reach the target within 1, 2, 3, 4 and 6 fixations in 40,
      72, 83, 87 and 88% of trials, and give up on an absent one after about five. Its unguided eye
      movements and durations are learned from OSIE and Interiors. It knows photographs only.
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

weights:
  seek:
    summary: "Our model of search for anything that can be named. Ships with the package."
    answers: To look for a named thing
    package: zoo_plugins
    path: weights/seek
    sha256: f957b113cfe0c7ffe00b38de3ad882c3f0d4cd848ba7c505b2069b126cf5c722
    download_mb: 613
    licence: MIT for these heads. OWL-ViT is Apache-2.0.
    data: [osie, interiors]  # Their credits are in the card.
    scores:  # On the test part of Interiors' named targets. The card has all, with intervals.
      search: {ll: 2.059}
