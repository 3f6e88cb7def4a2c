presets:
  tiny:
    summary: A very small saliency model, trained from nothing.
    input: {size: [160, 96]}
    backbone: patches
    branches:
      saliency:
        task_encoder: learned
        fusion: gate
        decoder: conv
        loss: kl-cc
        train: {lr: 3.0e-3, epochs: 20, images: 4, flip: true}
    flags:
      no-gate: {fusion: film}
