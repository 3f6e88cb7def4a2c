# The public datasets that `zoo data get` downloads.

datasets:
  osie:
    summary: "Free viewing: 700 photographs, 15 viewers."
    cases: 700
    terms: &mit "MIT licence. The photographs come from third parties."
    citation: >-
      Xu, Jiang, Wang, Kankanhalli and Zhao, Predicting Human Gaze Beyond Pixels, Journal of Vision,
      2014
    files:
      - url: https://github.com/NUS-VIP/predicting-human-gaze-beyond-pixels/archive/63223a0dba3b521861cb7f356ad13400ef4b3d03.zip
        keep: "[^/]+/(?:data/)?(stimuli/.+|eye/.+|LICENSE)"
  eyecrowd:
    summary: "Free viewing: 500 photographs of crowds, 16 viewers. 300 of them are Albayrak's."
    cases: 500
    terms: *mit
    citation: Jiang, Xu and Zhao, Saliency in Crowd, ECCV 2014
    files:
      - url: https://github.com/NUS-VIP/saliency-in-crowd/archive/8bb0416ee9942346f0a990f87a1325742fe3293f.zip
        keep: '[^/]+/(?:data/)?(stimuli/.+|eye/.+|labels\.mat|LICENSE)'
  scene:
    summary: "Free viewing: 500 scenes from SUN2012, 12 viewers."
    cases: 500
    terms: *mit
    citation: Liang, Jiang, Liang and Zhao, Saliency Prediction with Scene Structural Guidance, 2015
    files:
      - url: https://github.com/Yanakz/Scene/archive/2cf042b013181a6339378827d094aafa9322ba0d.zip
        keep: '[^/]+/(?:data/)?(stimuli/.+|tidy/(?:fixations|imgInfo)\.mat|LICENSE)'
  albayrak:
    summary: "Density maps for four tasks on 492 photographs."
    cases: 1968
    terms: *mit
    citation: >-
      Albayrak, A Study of Visual Saliency for Free-viewing and Task-oriented Condition, 2020;
      images from Fan et al., CVPR 2018, and Jiang et al., ECCV 2014
    files:
      - url: https://github.com/DilaraAlbayrak/Task-based-eye-fixation-dataset/archive/1658f92c13da64b9863f7a795747548f183c36a1.zip
        keep: "[^/]+/(stimuli/.+|task./fdm/.+|LICENSE)"
  interiors:
    summary: "Search for a pictured target in 134 grey photographs of rooms."
    cases: 134
    terms: *mit
    citation: >-
      Bujia, Sclar, Vita, Solovey and Kamienkowski, Frontiers in Systems Neuroscience, 2022
    files:
      - url: https://github.com/NeuroLIAA/ruarte-hs-2024/archive/b52ab4a20c218f9087d2096fb941d655d907eee7.zip
        keep: "[^/]+/Datasets/Interiors/(.+)"
      - url: https://github.com/NeuroLIAA/sibs/archive/551a177094908820affa3262f9e983e22bb2a28f.zip
        keep: '.+/images/(grayscale_[^/]+\.jpg)'
        into: images
  coco-search18:
    summary: "Search for 18 kinds of object, target present."
    terms: &coco >-
      For non-commercial research, and not to be passed on. Read the owners' terms at
      https://sites.google.com/view/cocosearch before you use it.
    citation: >-
      Chen, Yang, Ahn, Samaras, Hoai and Zelinsky, COCO-Search18 Fixation Dataset for Predicting
      Goal-directed Attention Control, Scientific Reports, 2021
    files:
      - &present
        url: https://vision.cs.stonybrook.edu/~cvlab_download/COCOSearch18-images-TP.zip
        keep: '(?:.*/)?([^/]+/[^/]+\.jpg)'
        into: images
      - url: https://vision.cs.stonybrook.edu/~cvlab_download/COCOSearch18-fixations-TP.zip
        keep: '(?:.*/)?([^/]+\.json)'
  coco-freeview:
    summary: "Free viewing of COCO-Search18's images."
    terms: *coco
    citation: >-
      Chen, Yang, Chakraborty, Mondal, Ahn, Samaras, Hoai and Zelinsky, Characterizing Target-absent
      Human Attention, CVPR Workshops, 2022
    files:
      - *present
      - url: https://vision.cs.stonybrook.edu/~cvlab_download/COCOSearch18-images-TA.zip
        keep: '(?:.*/)?([^/]+/[^/]+\.jpg)'
        into: images
      - url: https://vision.cs.stonybrook.edu/~cvlab_download/COCOFreeView_fixations_trainval.json
