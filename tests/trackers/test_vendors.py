"""Each vendor's forms, made up after the makers' docs and published files."""

import gzip
import json
from pathlib import Path

import pytest

FIT = ("--screen", "1000x800", "--placement", "fit")
A = ("--image", "a.png")
TWO = [("a.png", 500, 400, 200), ("a.png", 200, 160, 300)]


def tabs(text):
    return text.replace("|", "\t")


FORMS = {
    "eyelink, from starts and ends, both eyes, a variable called duration": (
        "RECORDING_SESSION_LABEL|TRIAL_INDEX|EYE_USED|CURRENT_FIX_START|CURRENT_FIX_END|"
        "CURRENT_FIX_X|CURRENT_FIX_Y|duration|bild|CURRENT_FIX_INTEREST_AREA_LABEL\n"
        'v1|1|LEFT|7|207|500.0|400.0|5000|a.png|"Hello\n'
        'v1|1|LEFT|240|540|200.0|160.0|5000|a.png|world"\n'
        "v1|1|RIGHT|7|100|510.0|400.0|5000|a.png|.\n",
        FIT,
    ),
    "eyelink, through R": (
        '"","CURRENT_FIX_X","CURRENT_FIX_Y","CURRENT_FIX_DURATION","Trial_Index_","image"\n'
        '"1",500,400,200,1,"a"\n"2",NA,NA,90,1,"a"\n"3",200,160,300,1,"a"\n',
        FIT,
    ),
    "tobii, with R's dots and its own geometry": (
        "Eye.movement.type,Eye.movement.type.index,Gaze.event.duration..ms.,"
        "Fixation.point.X..DACS.px.,Fixation.point.Y..DACS.px.,Presented.Media.name,"
        "Presented.Media.width..px.,Presented.Media.height..px.,"
        "Presented.Media.position.X..DACS.px.,Presented.Media.position.Y..DACS.px.\n"
        "Fixation,1,200,350,250,a.png,500,400,100,50\nFixation,2,300,200,130,a.png,500,400,100,50\n",
        (),
    ),
    "tobii, with microseconds and no durations": (
        "Recording timestamp|Eye movement type|Eye movement type index|Fixation point X|"
        "Fixation point Y|Recording resolution width|Recording resolution height\n"
        + "".join(f"{t}000|Fixation|1|500|400|1000|800\n" for t in range(0, 200, 20))
        + "".join(f"{t}000|Fixation|2|200|160|1000|800\n" for t in range(240, 540, 20)),
        A,
    ),
    "tobii-glasses, mapped otherwise than filmed, on a snapshot of half the size": (
        "Recording timestamp [ms]|Eye movement type|Eye movement type index|Gaze event duration|"
        "Mapped eye movement type [a]|Mapped eye movement type index [a]|Mapped fixation X [a]|"
        "Mapped fixation Y [a]|Width [a]|Height [a]|Mapped fixation X [b]|Mapped fixation Y [b]\n"
        + "".join(f"{t}|Fixation|1|540|Fixation|1|250|200|500|400||\n" for t in range(0, 200, 20))
        + "".join(f"{t}|Fixation|1|540|Fixation|2|100|80|500|400||\n" for t in range(240, 540, 20)),
        (),
    ),
    "tobii-metrics, with a fixation in two areas": (
        "Recording|Participant|TOI|Interval|Media|Event_type|EventIndex|Start|Stop|Duration|AOI|"
        "FixationPointX|FixationPointY\n"
        "R|v1|a|1|a.png|Fixation|1|0|200|200|sky|0,5|0,5\n"
        "R|v1|a|1|a.png|Fixation|1|0|200|200|sun|0,5|0,5\n"
        "R|v1|a|1|a.png|Saccade|2|200|240|40|||\n"
        "R|v1|a|1|a.png|Fixation|3|240|540|300||0,2|0,2\n",
        (),
    ),
    "tobii-studio, version 3, shown at half its size": (
        "ParticipantName|MediaName|MediaWidth|MediaHeight|RecordingTimestamp|FixationIndex|"
        "GazeEventType|GazeEventDuration|FixationPointX (MCSpx)|FixationPointY (MCSpx)|\n"
        "v1|a.png|500|400|0|1|Fixation|200|250|200|\nv1|a.png|500|400|17|1|Fixation|200|250|200|\n"
        "v1|a.png|500|400|200||Saccade|40|||\nv1|a.png|500|400|240|2|Fixation|300|100|80|\n",
        (),
    ),
    "tobii-studio, version 2, under its preamble": (
        "Data properties:\n\nRecording date: |1/2/2011\nParticipant:|v1\n\nFilter settings:\n\n"
        "Timestamp|Number|FixationIndex|GazePointX|GazePointY|Event|StimuliName|"
        "MappedFixationPointX|MappedFixationPointY|FixationDuration|\n"
        "10|||||ImageStart|||||\n20|1|1|700|600||a.png|500|400|200|\n"
        "37|2|1|702|600||a.png|500|400|200|\n220|3||0|0||a.png||||\n"
        "260|4|2|400|360||a.png|200|160|300|\n",
        (),
    ),
    "pupil, on a reference image": (
        "section id,recording id,fixation id,start timestamp [ns],duration [ms],"
        "fixation detected in reference image,fixation x [px],fixation y [px]\n"
        "s,v1,1,1705310000000000000,200,True,500,400\ns,v1,2,1705310000230000000,80,False,,\n"
        "s,v1,3,1705310000340000000,300,True,200,160\n",
        A,
    ),
    "pupil-core, of an old version": (
        "id,start_timestamp,duration,start_frame,end_frame,norm_pos_x,norm_pos_y,on_srf\n"
        "4,812.0,0.2,1,6,0.5,0.5,True\n5,812.3,0.3,8,16,0.2,0.8,True\n",
        A,
    ),
    "smi, event statistics": (
        "Trial|Stimulus|Participant|Category Group|Category|Eye L/R|Index|"
        "Event Start Trial Time [ms]|Event End Trial Time [ms]|Event Duration [ms]|"
        "Fixation Position X [px]|Fixation Position Y [px]\n"
        "Trial001|a.png|v1|Information|Separator|-|-|0|0|-|-|-\n"
        "Trial001|a.png|v1|Eye|Fixation|Right|1|0.1|200.1|200.0|500.0|400.0\n"
        "Trial001|a.png|v1|Eye|Fixation|Left|1|0.1|150.1|150.0|505.0|400.0\n"
        "Trial001|a.png|v1|Eye|Blink|Right|1|200|300|100.0|-|-\n"
        "Trial001|a.png|v1|Eye|Fixation|Right|2|300|600|300.0|200.0|160.0\n",
        FIT,
    ),
    "smi, raw data with its labels": (
        "RecordingTime [ms]|Trial|Stimulus|Participant|Category Group|Category Right|"
        "Point of Regard Right X [px]|Point of Regard Right Y [px]\n"
        + "".join(f"{t}|1|a.png|v1|Eye|Fixation|{490 + t % 40}|400\n" for t in range(0, 200, 20))
        + "200|1|a.png|v1|Eye|Saccade|350|300\n220|1|a.png|v1|Eye|Blink|0.0000|0.0000\n"
        + "".join(f"{t}|1|a.png|v1|Eye|Fixation|200|160\n" for t in range(240, 540, 20)),
        FIT,
    ),
    "smi-events, with the image in a message": (
        "[BeGaze]\nSubject:|v1\nCalibration Area:|1000|800\n\nTable Header for Fixations:\n"
        "Event Type|Trial|Number|Start|End|Duration|Location X|Location Y|Plane\n\n"
        "Table Header for User Events:\nEvent Type|Trial|Number|Start|Description\n\n"
        "UserEvent|1|1|5000000|# Message: a.png\n"
        "Fixation R|1|1|5000000|5200000|200000|500.00|400.00|-1\n"
        "Blink R|1|1|5200000|5300000|100000\n"
        "Fixation R|1|2|5300000|5600000|300000|200.00|160.00|-1\n"
        "Fixation R|2|1|6000000|6300000|300000|700.00|160.00|-1\n",
        (),
    ),
    "imotions, sensor data": (
        "#INFO,,\n#Study name,Study,\n#Respondent Name,v1,\n#METADATA\n"
        "#Description,Timestamp,Duration\n#DATA\n"
        "Row,Timestamp,EventSource,SlideEvent,Duration,SourceStimuliName,EventSource,Gaze X,Gaze Y,"
        "Fixation Index,Fixation X,Fixation Y,Fixation Start,Fixation End,Fixation Duration\n"
        "1,0,1,StartMedia,5000,a,,,,,,,,,\n2,8,,,5000,a,1,498,402,1,500,400,4,204,200\n"
        "3,9,1,,5000,a,,,,,,,,,\n4,16,,,5000,a,1,502,399,1,500,400,4,204,200\n"
        "5,210,,,5000,a,1,-1,-1,,,,,,\n6,250,,,5000,a,1,201,161,2,200,160,246,546,300\n",
        FIT,
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_vendors_form_gives_its_fixations(form, convert):
    text, options = FORMS[form]
    assert convert({"export.txt": tabs(text)}, *options) == TWO
    assert convert.result["formats"] == {"export.txt": form.partition(",")[0]}
    assert set(convert.frame.subject) == {"v1" if "v1" in text else "export"}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("r.xls", "TRIAL_INDEX|CURRENT_SAC_START_X|CURRENT_SAC_START_Y\n1|5|5\n", "saccade report"),
        ("r.xls", "TIMESTAMP|LEFT_GAZE_X|LEFT_GAZE_Y|LEFT_IN_BLINK\n1|5|5|0\n", "--detect"),
        ("v1.edf", "SR_RESEARCH_COMBFILE\0\0", "edf2asc"),
        ("v1.idf", "\0\1\2", "binary file"),
        ("v1.asc", "MSG|1 TRIALID 1\nEVENTS|HREF|LEFT\nEFIX L 1|9|8|5|5|9\n", "HREF"),
        ("v1.asc", "MSG|1 TRIALID 1\nEFIX L 1|9|8|5|5", "line 2: this EFIX line is cut short"),
        ("m.tsv", "Participant|TOI|AOI|Number_of_fixations\nv1|a|sky|4\n", "no positions"),
        ("t.tsv", "Sensor|Fixation point X [MCS px]|Fixation point Y [MCS px]\nE|5|5\n", "glasses"),
        ("gaze.csv", "timestamp [ns],gaze x [px],gaze y [px]\n1,5,5\n", "scene camera"),
        ("g.csv", "gaze_timestamp,x_norm,y_norm,on_surf\n1,0.5,0.5,True\n", "--detect"),
        ("s.txt", "Time|L POR X [px]|L POR Y [px]|L Event Info\n1|5|5|Saccade\n", "--detect"),
        ("v1", "500 400 0.0 0.2\n200 160 0.3 0.5\n", "no header"),
        (
            "fixations_on_surface_a.csv",
            "fixation id,fixation x [normalized],fixation y [normalized]\n1,0.5,0.2\n",
            "--origin",
        ),
    ],
)
def test_a_file_that_cannot_be_used_is_told_why(name, text, cause, convert):
    assert cause in convert.refusal({name: tabs(text)}, *FIT, *A)


def test_smi_samples_need_detect_and_say_their_screen_and_image(convert):
    text = tabs(
        "## [BeGaze]\n## Subject:|v1\n## Calibration Area:|1000|800\n##\n"
        "Time|Type|Trial|L POR X [px]|L POR Y [px]|R POR X [px]|R POR Y [px]|R Event Info\n"
        "7000000000|MSG|1|# Message: b.png\n"
        + "".join(f"7000{t:03}000|SMP|1|0.00|0.00|500.00|400.00|-\n" for t in range(0, 200, 4))
    )
    assert "gaze samples 4 ms apart" in convert.refusal(text)
    assert convert(text, "--detect", show="subject image x duration") == [("v1", "b.png", 500, 200)]


def test_pupil_makes_a_dataset_of_many_images(convert):
    text = "recording id,fixation x [normalized],fixation y [normalized]\nv1,0.5,0.25\n"
    files = {"1/fixations.csv": text, "2/fixations.csv": text}
    assert "--image NAME" in convert.refusal(files)
    rows = convert(files, "--image", "b", "--image", "a", show="subject image y")
    assert rows == [("v1", "b.png", 200), ("v1", "a.png", 200)]


def test_pupil_players_surfaces_name_the_image_and_its_folders_the_viewer(convert):
    text = "fixation_id,duration,norm_pos_x,norm_pos_y,on_surf\n1,200,0.5,0.25,True\n"
    path = "study/{}/exports/000/surfaces/fixations_on_surface_{}.csv"
    files = {path.format(viewer, image): text for viewer in ("ann", "bo") for image in "ab"}
    assert convert(files, show="subject image y") == [
        (viewer, image, 600) for viewer in ("ann", "bo") for image in ("a.png", "b.png")
    ]


@pytest.mark.parametrize("given", ["MIT", "MIT/SCANPATHS"])
def test_fixatons_folders_convert_whole(given, convert):
    for name in ("a/hp", "a/zb", "b/hp"):
        Path(f"MIT/SCANPATHS/{name}").parent.mkdir(parents=True, exist_ok=True)
        Path(f"MIT/SCANPATHS/{name}").write_text("5.0e+02 4.0e+02 1.0e-01 3.5e-01\n")
    assert convert({given: None}, show="image subject x onset duration") == [
        (image, viewer, 500, 100, 250)
        for image, viewer in (("a.png", "hp"), ("a.png", "zb"), ("b.png", "hp"))
    ]


ASC = tabs("""** CONVERTED FROM v1.edf using edfapi 4.2
MSG|10 DISPLAY_COORDS = 0 0 1919 1079
>>>>>>> CALIBRATION (HV9,P-CR) FOR LEFT: <<<<<<<<<
EFIX L   20|200|181|  960.0|  540.0|   900
MSG|990 TRIALID 1
START|1000 |LEFT|RIGHT|SAMPLES|EVENTS
EFIX L   1000|1299|300|  900.0|  500.0|   900
MSG|1395 -5 !V IMGLOAD CENTER ..\\my stimuli\\a.png 960 540 500 400
EFIX L   1330|1529|200|  960.0|  540.0|   900
EFIX R   1330|1509|180|  965.0|  540.0|   900
EFIX L   1560|1859|300|  810.0|  420.0|   900
MSG|1900 !V CLEAR 128 128 128
EFIX L   1910|2109|200|  800.0|  500.0|   900
END|2200 |SAMPLES|EVENTS|RES|  35.00|  35.00
MSG|2201 !V TRIAL_VAR condition easy one
MSG|2210 TRIAL_RESULT 0
MSG|2990 TRIALID 1
START|3000 |RIGHT|SAMPLES|EVENTS
EFIX R   3000|3249|250|  110.0|  220.0|   900
EFIX R   3280|3379|100|      .|      .|     0
END|3400 |SAMPLES|EVENTS|RES|  35.00|  35.00
MSG|3401 !V IMGLOAD TOP_LEFT b.png 10 20
MSG|3402 !V TRIAL_VAR condition hard
MSG|3403 !V TRIAL_VAR subject_nr 0
MSG|3410 TRIAL_RESULT 0
""")


def test_an_asc_file_follows_its_messages(convert):
    rows = convert({"v1.asc.gz": gzip.compress(ASC.encode())}, "--keep", "condition")
    assert rows == [*TWO, ("b.png", 100, 200, 250)]
    assert convert.frame.condition.tolist() == ["easy one", "easy one", "hard"]
    assert (convert.frame.subject[0], convert.frame.onset.tolist()) == ("v1", [0, 230, 0])
    assert convert.result["dropped"] == {
        "between trials": 1,
        "the other eye": 1,
        "no image shown": 2,
        "missing coordinates": 1,
    }


def test_the_eye_can_be_chosen(convert):
    assert convert(ASC, "--eye", "right", show="x") == [(510,), (100,)]


@pytest.mark.parametrize(
    "trial",
    [
        "MSG|{t}000 showing {name}\nSTART|{t}001 LEFT\n{fixation}END|{t}900\n",
        "START|{t}001 LEFT\n{fixation}END|{t}900\nMSG|{t}901 !V TRIAL_VAR pic {name}\n",
        "START|{t}001 LEFT\nMSG|{t}002 start_trial\n{fixation}MSG|{t}800 var i {name}\nEND\n",
        "MSG|{t}000 TRIALID {name}\nSTART|{t}001 LEFT\n{fixation}END|{t}900\n",
        "START|{t}001 LEFT\n{fixation}END|{t}900\nMSG|{t}901 TRIALID {name}\n",
    ],
)
def test_an_asc_files_images_may_be_named_before_or_after(trial, convert):
    text = "".join(
        trial.format(t=t, name=name, fixation=f"EFIX L {t}010|{t}209|200|{t}00.0|400.0|900\n")
        for t, name in ((1, "a.png"), (2, "b.png"), (3, "a.png"))
    )
    rows = convert(tabs(text), *FIT, show="trial image x")
    assert rows == [(1, "a.png", 100), (2, "b.png", 200), (3, "a.png", 300)]


def test_an_asc_files_samples_are_detected_on_request(convert):
    text = "MSG|1 GAZE_COORDS 0.00 0.00 999.00 799.00\nSTART|1000 |LEFT|RIGHT|SAMPLES\n"
    text += "".join(f"{t}|   .|   .|0.0|500.0|400.0|900.0|.....\n" for t in range(1000, 1200, 2))
    assert "--detect" in convert.refusal(tabs(text), *A)
    assert convert(tabs(text), *A, "--detect") == TWO[:1]


def write_bids(**changes):
    """Two eyes for two seconds, which begin half a second before the run."""
    facts = {
        "Columns": ["timestamp", "x_coordinate", "y_coordinate"],
        "SampleCoordinateSystem": "gaze-on-screen",
        "StartTime": -0.5,
        "timestamp": {"Units": "ms"},
    }
    screen = {"ScreenResolution": [1000, 800], "ScreenOrigin": ["bottom", "left"]}
    run = "bids/sub-01/beh/sub-01_task-view"
    Path(run).parent.mkdir(parents=True)
    Path("bids/task-view_physio.json").write_text(json.dumps(facts | changes))
    Path("bids/task-view_events.json").write_text(json.dumps({"StimulusPresentation": screen}))
    Path(f"{run}_events.tsv").write_text(
        tabs("onset|duration|stim_file\n0|0.2|x/a.png\n0.1|0|n/a\n1|0.3|x/b.png\n")
    )
    files = {}
    for number, eye in ((1, "left"), (2, "right")):
        name = f"{run}_recording-eye{number}_physio"
        Path(f"{name}.json").write_text(json.dumps({"RecordedEye": eye}))
        rows = "".join(f"{9000 + t}\t{500 if t < 1000 else 200}\t100\n" for t in range(0, 2000, 4))
        files[f"{name}.tsv.gz"] = gzip.compress(rows.encode())
    return files


def test_bids_samples_take_their_frame_and_trials_from_the_files_beside_them(convert):
    files = write_bids()
    assert "--detect" in convert.refusal(files)
    assert convert(files, "--detect") == [("a.png", 500, 700, 200), ("b.png", 200, 700, 300)]
    assert (convert.frame.subject[0], convert.result["dropped"]) == ("sub-01", {"the other eye": 2})


def test_bids_uses_the_trackers_fixations_where_it_has_them(convert):
    name, content = next(iter(write_bids().items()))
    told = {"Columns": ["onset", "duration", "trial_type"], "OnsetSource": "timestamp"}
    Path("bids/task-view_physioevents.json").write_text(json.dumps(told))
    events = gzip.compress(b"9520\t0.12\tfixation\n9640\t0.04\tsaccade\n")
    Path(name.replace("physio", "physioevents")).write_bytes(events)
    assert convert({name: content}) == [("a.png", 500, 700, 120)]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"SampleCoordinateSystem": "eye-in-head"}, "'eye-in-head'"),
        ({"x_coordinate": {"Units": "deg"}}, "'deg'"),
        ({"Columns": ["timestamp", "x_coordinate"]}, "has 3 columns"),
        ({"Columns": ["cardiac", "respiratory", "trigger"]}, "no recording of gaze"),
        ({"StartTime": 9000}, "StartTime"),
    ],
)
def test_a_bids_sidecar_that_does_not_fit_is_named(changes, cause, convert):
    assert cause in convert.refusal(write_bids(**changes), "--detect")
