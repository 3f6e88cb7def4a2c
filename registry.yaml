# Presets and trained weights. docs/models.md describes the form of a preset.

presets:
  tdsal:
    summary: "TDSal: a saliency map from an image and a text prompt."
    citation: "TDSal: A Task-Based Top-Down Saliency Prediction Model"
    input: {size: [384, 384]}
    backbone: yolo
    branches:
      saliency:
        task_encoder: sbert
        fusion: transformer
        decoder: conv
        loss: kl-cc
        tasks: &albayrak [count the people, judge the emotion, identify the action, free viewing]
        train:
          lr: 1.0e-4
          epochs: 50
          images: 2
          states: 4
          flip: true
          rotations: [-10, -5, 0, 5, 10]
    flags:
      no-task: {task_encoder: none}
      no-transformer: {fusion: film}
      no-sbert: {task_encoder: learned}
      no-fpm: {fusion.project: false}
    quick: {train.epochs: 10, train.lr: 1.0e-3, train.rotations: [0]}

  hat:
    summary: "HAT: free-viewing and search scanpaths, with shared splits."
    citation: >-
      Yang et al., Unifying Top-down and Bottom-up Scanpath Prediction Using Transformers, CVPR 2024;
      and Unified Attention Modeling for Efficient Free-Viewing and Visual Search via Shared
      Representations
    input: {size: [512, 320]}
    backbone: resnet-msdeform
    split: ls
    default_branch: search
    task_encoder: learned
    fusion: foveated
    decoder: dot
    loss: focal
    train:
      lr: 1.0e-4
      weight_decay: 0.01
      # The focal loss starts 10,000 times as high as it ends. Unclipped, those first gradients stay
      # in Adam's second moment and hold the steps down for thousands of updates.
      clip: 1
      schedule: cosine
      epochs: 30
      shared_epochs: 15
      images: 2
      states: 16
      validation_images: 32
    branches:
      freeview:
        fusion: {memory: 20}
        scanpath: {greedy_fixations: 20, mask_radius: 24}
      search:
        fusion: {memory: 6}
        scanpath: {stop: sample, greedy_fixations: 6, mask_radius: 16}
        tasks: [bottle, bowl, car, chair, clock, cup, fork, keyboard, knife, laptop, microwave,
                mouse, oven, potted plant, sink, stop sign, toilet, tv]
    variants:
      none: {split: none}
      ls: {split: ls}
      es_5_1: {split: es_5_1}
      es_4_2: {split: es_4_2}
      es_3_3: {split: es_3_3}
      es_2_4: {split: es_2_4}
      es_1_5: {split: es_1_5}
    quick: {input.size: [256, 160], train.max_steps: 150}

  glance:
    summary: "Glance: three small heads on frozen DINOv2, for maps, free viewing and search."
    notes: >-
      As shipped, it knows photographs only. The saliency branch knows four prompts and their
      paraphrases, and the paraphrases that trained it are model-written. The freeview branch
      predicts places and durations, for up to five seconds. One duration is mostly noise: only
      their distribution is right. The search branch is told no target: it knows how people scan
      a room, not where a thing is.
    input: {size: [504, 378], keep_aspect: true}
    backbone: {part: dinov2, layers: [3, 6, 8, 10, 12]}
    split: ls
    default_branch: saliency
    task_encoder: learned
    fusion: trail
    decoder: saccade
    loss: likelihood
    train:
      lr: 2.0e-3
      weight_decay: 0.05
      average: 100
      images: 4
      states: 64
      flip: true
      validate_every: 1000
    branches:
      freeview:
        fusion: {dropout: 0.3}
        decoder: {components: 5}
        durations: true
        neutral_temperature: 1.1
        train:
          epochs: 4
          schedule: cosine
          average: null
      saliency:
        task_encoder: sbert
        fusion: {memory: 0}
        decoder: blend
        loss: {part: kl-cc, link: softmax, cc: 2, grid: null}
        tasks: *albayrak
        train:
          epochs: 6
          flip: false  # Each task's maps lean to one side, which mirroring would average away.
          start_from: freeview
          states: 4
          # The paraphrases are model-written.
          paraphrases:
            count the people:
              [how many people are there, count the persons, count everyone in the picture,
               number of people, tally the individuals, count the faces, do a head count,
               how many humans can you see, estimate the size of the crowd, count them all,
               find every person in the image, how many are in this photo, people counting,
               report the number of men and women, add up the people in the scene,
               work out how many figures appear, enumerate the persons shown, count,
               guess how large the group is, say how many individuals are visible]
            judge the emotion:
              [how do they feel, what is the mood, recognise the emotion, read their expressions,
               are they happy or sad, rate the feeling of the picture, describe the emotions shown,
               what are the people feeling, assess the sentiment, name the facial expression,
               is anyone angry or afraid, emotion recognition, tell the mood of the scene,
               decide how this person feels, evaluate the emotional tone, emotion,
               identify the emotion, what feelings does the photo convey,
               guess the state of mind of the people, look for joy or sorrow or fear]
            identify the action:
              [what are they doing, what is happening, recognise the activity, name the action,
               describe the event, what is going on in the picture, work out the occasion,
               what is this person doing, action recognition, tell what activity is shown,
               say what the people are up to, figure out what is taking place, action,
               which sport or task is being performed, describe the behaviour of the people,
               determine the activity in the scene, judge the action, explain the situation,
               what kind of event is this, see what they are busy with]
            free viewing:
              [look freely, just look, look at the picture, no task, view the image naturally,
               look wherever you like, explore the scene, free view, browse the photo,
               watch without any goal, take a look, let your eyes wander, observe the image,
               look around, passive viewing, enjoy the picture, glance at the photograph,
               there are no instructions, look as you normally would, see whatever catches your eye]
      search:
        tasks: [search]
        scanpath: {stop: sample}
        fusion: {dropout: 0.5}
        train: {epochs: 3, lr: 1.0e-3, start_from: freeview}
    flags:
      no-image: {input.blank: true}
    quick: {train.epochs: 4}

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
  glance:
    summary: "Our model of maps, free viewing and search. Ships with the package."
    package: zoo_plugins
    path: weights/glance
    sha256: fa4ad235e98614cb654ba7f30bcecf8eb1948084b5795ddf147c0cfc7f8002f5
    licence: MIT for these heads. DINOv2 and all-MiniLM-L6-v2 are Apache-2.0.
    data: [albayrak, osie, eyecrowd, scene, interiors]  # Their credits are in the card.
    scores:  # On the test parts, under the protocol `sound`. The card has all, with intervals.
      saliency: {albayrak: {cc: 0.726}}
      freeview:
        osie: {cig: 3.386, ss: 0.321}
        eyecrowd: {cig: 2.741}
        scene: {cig: 1.751}
      search: {interiors: {cig: 1.451}}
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
  hat-tp:
    summary: "The HAT authors' model of target-present search on COCO-Search18. Unverified."
    url: https://vision.cs.stonybrook.edu/~cvlab_download/HAT/HAT_TP.pt
    sha256: null
    licence: the authors' terms
  hat-ta:
    summary: "The HAT authors' model of target-absent search on COCO-Search18. Unverified."
    url: https://vision.cs.stonybrook.edu/~cvlab_download/HAT/HAT_TA.pt
    sha256: null
    licence: the authors' terms
  hat-fv:
    summary: "The HAT authors' model of free viewing on COCO-FreeView. Unverified."
    url: https://vision.cs.stonybrook.edu/~cvlab_download/HAT/HAT_FV.pt
    sha256: null
    licence: the authors' terms
