"""Trees, templates and lists give the right people, sequences, views and conditions."""

import shutil
from itertools import product

import pytest

from gaitid import GaitError, find_walks

SUSTECH_FILES = [
    f"{{view}}/{name}.pkl"
    for name in (
        "00-{view}-LiDAR-PCDs",
        "02-{view}-LiDAR-PCDs_sils",
        "04-{view}-Camera-Ratios-HW",
        "06-{view}-Camera-Sils_aligned",
        "07-{view}-Camera-Sils_raw",
        "14-sync-{view}-Camera-Sils_aligned",
    )
]
SEVERAL_PICKLES = ["aligned-sils", "ratios", "rgbs", "sils"]


def touch(root, *paths):
    for path in paths:
        file = root / path if "." in path else root / path / "1.png"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    return root


def labels(path, **options):
    walks = find_walks(path, **options).walks
    return [(walk.subject, walk.sequence, walk.view, walk.condition) for walk in walks]


# Each tree: its data set, the paths of one walk of person `{p}`, and that walk's other labels.
TREES = {
    "OU-MVLP": ("OU-MVLP", ["Silhouette_015-01/0000{p}"], ("01", "015", "")),
    "OU-MVLP in OpenGait": ("OU-MVLP", ["0000{p}/01/015/015.pkl"], ("01", "015", "")),
    "OU-ISIR": ("OU-ISIR", ["Seq01/0000{p}"], ("Seq01", "", "")),
    "OU-ISIR by view": ("OU-ISIR", ["75/0000{p}"], ("75", "75", "")),
    "OU-ISIR by view and sequence": ("OU-ISIR", ["75/0000{p}/seq01"], ("seq01", "75", "")),
    "GREW": ("GREW", ["test/gallery/0000{p}/79XJefi{p}"], ("79XJefi{p}", "", "")),
    "GREW in OpenGait": ("GREW", ["0000{p}/02/79XJefi{p}/79XJefi{p}.pkl"], ("02", "", "")),
    "Gait3D": (
        "Gait3D",
        [
            "2D_Silhouettes/0000{p}/camid3_videoid2/seq0",
            "3D_SMPLs/0000{p}/camid3_videoid2/seq0/human_crop_f1.npz",
        ],
        ("camid3_videoid2-seq0", "", ""),
    ),
    "Gait3D merged": (
        "Gait3D",
        [f"0000{{p}}/camid3_videoid2/seq0/{name}-seq0.pkl" for name in ("sils", "smpls")],
        ("camid3_videoid2-seq0", "", ""),
    ),
    "CCPG": ("CCPG", ["0000{p}/U0_D0_BG/03_1"], ("U0_D0_BG-1", "03", "u0_d0_bg")),
    "CCPG in OpenGait": (
        "CCPG",
        [f"0000{{p}}/U1_D0/03_0/03_0-{name}.pkl" for name in SEVERAL_PICKLES],
        ("U1_D0-0", "03", "u1_d0"),
    ),
    "CASIA-B*": (
        "CASIA-B",
        [f"0000{{p}}/bg-01/018/018-{name}.pkl" for name in SEVERAL_PICKLES],
        ("bg-01", "018", "bg"),
    ),
    "SUSTech1K": (
        "SUSTech1K",
        [f"0000{{p}}/01-bg-ub/000-far/{n}" for n in ("RGB_raw", "Sils_aligned", "Sils_raw")],
        ("01-bg-ub", "000-far", "bg-ub"),
    ),
    "SUSTech1K in OpenGait": (
        "SUSTech1K",
        ["0000{p}/00-nm/" + name.format(view="270-far") for name in SUSTECH_FILES],
        ("00-nm", "270-far", "nm"),
    ),
    "CASIA-E": (
        "CASIA-E",
        ["forTrain/0000{p}/H/scene3_s/cl/015/2"],
        ("H-scene3_s-cl-2", "015", "cl"),
    ),
    "CASIA-E in OpenGait": (
        "CASIA-E",
        ["0000{p}/L-scene1-nm-1/015/015.pkl"],
        ("L-scene1-nm-1", "015", "nm"),
    ),
}


@pytest.mark.parametrize("tree", TREES)
@pytest.mark.parametrize("packed", [False, True])
def test_public_data_sets(tmp_path, tree, packed):
    name, paths, (sequence, *others) = TREES[tree]
    data = touch(tmp_path / "data", *(path.format(p=p) for path in paths for p in (1, 2, 3)))
    if packed:
        data = shutil.make_archive(data, "zip", data)
    dataset = find_walks(data)
    assert (dataset.layout, dataset.skipped) == (name, [])
    expected = [(f"0000{p}", sequence.format(p=p), *others) for p in (1, 2, 3)]
    assert labels(data) == labels(data, labelled_only=False) == expected
    assert labels(data, layout=name.lower().replace("-", "")) == expected
    if len(paths) > 1:
        chosen = dataset.walks[0].path.lower()
        assert "sil" in chosen
        assert not any(word in chosen for word in ("sync", "lidar", "raw", "0-sils", "8-sils"))


def test_grew_keeps_its_training_people_probes_and_distractors_apart(tmp_path):
    touch(
        tmp_path,
        "train/00001/aaaaaaaa",
        "test/gallery/00001/bbbbbbbb",
        "test/probe/cccccccc",
        "distractor/dddddddd",
    )
    dataset = find_walks(tmp_path)
    assert [w.subject for w in dataset.walks] == ["00001", "00001train", "distractor-dddddddd"]
    assert "names no one" in dataset.skipped[0].reason


def grid(*levels):
    return ["/".join(names) for names in product(*map(str.split, levels))]


MANY = " ".join(f"{n:03d}" for n in range(1, 41))
AMBIGUOUS = [
    (grid("000 090", "al bo cy", "one two"), "{view}/{subject}/{sequence}"),
    (grid("55 65 75", "al bo cy"), "{view}/{subject}"),
    (grid("cam1 cam2", "al bo", "walk1 walk2"), "{view}/{subject}/{sequence}"),
    (grid("d1 d3", "person01 person02", "a b"), "{view}/{subject}/{sequence}"),
    (grid("session1 session2", "al bo"), "{sequence}/{subject}"),
    (grid("gallery probe", "al bo"), "{sequence}/{subject}"),
    (grid("x y", MANY), "{sequence}/{subject}"),
    (grid("al bo", "cam1 cam2", "seq0 seq1"), "{subject}/{view}/{sequence}"),
    (grid("al bo cy", "nm bg", "000 090", "1 2"), "{subject}/{condition}/{view}/{sequence}"),
]


@pytest.mark.parametrize(("paths", "template"), AMBIGUOUS)
def test_a_tree_that_could_be_read_two_ways_gets_the_template_to_give(tmp_path, paths, template):
    with pytest.raises(GaitError, match="two ways") as error:
        find_walks(touch(tmp_path, *paths))
    assert f"such as --layout '{template}'" in str(error.value)
    place = template.split("/").index("{subject}")
    dataset = find_walks(tmp_path, layout=template)
    assert sorted(w.subject for w in dataset.walks) == sorted(p.split("/")[place] for p in paths)
    if place:
        with pytest.raises(GaitError, match="two ways"):
            find_walks(tmp_path, labelled_only=False)
    assert len(find_walks(tmp_path, layout="none").walks) == len(paths)


@pytest.mark.parametrize(
    "paths",
    [
        grid("1 2 3", "1 2 3 4 5 6 7 8 9 10 11 12"),
        grid("015 030", "a b", "000 090"),
        grid("075 090 105", "walk1 walk2"),
        grid("al bo", " ".join(f"walk{n}" for n in range(40))),
        grid("person1 person2", "a b", "door hall"),
    ],
)
def test_plain_trees_raise_no_doubt(tmp_path, paths):
    found = labels(touch(tmp_path, *paths))
    assert sorted("/".join(filter(None, walk)) for walk in found) == sorted(paths)


def test_levels_that_say_nothing_are_no_views(tmp_path):
    clips = touch(tmp_path / "a", "al/mon/IMG_1.mp4", "al/mon/IMG_2.mp4", "bo/mon/IMG_3.mp4")
    assert [walk[1:3] for walk in labels(clips)] == [
        ("mon-IMG_1", ""),
        ("mon-IMG_2", ""),
        ("mon", ""),
    ]
    split = touch(tmp_path / "b", *grid("train/al test/bo", "one", "000 090", "masks rgb"))
    assert labels(split) == [(p, "one", v, "") for p in ("al", "bo") for v in ("000", "090")]


@pytest.mark.parametrize(
    ("template", "path", "expected"),
    [
        ("{view}/{subject}/{sequence}/*.png", "side/{p}/one", ("one", "side", "")),
        ("{subject}/{sequence}-{view}.mp4", "{p}/take-1-cam2.mp4", ("take-1", "cam2", "")),
        ("{subject}_{condition}_{sequence}", "{p}_Coat_2.npz", ("2", "", "coat")),
        ("*/{view}/{subject}/{sequence}", "x{p}/90/{p}/nm-05", ("nm-05", "90", "nm")),
        ("{person}/{walk}/{view}/*.pkl", "{p}/one/090/090.pkl", ("one", "090", "")),
    ],
)
def test_templates(tmp_path, template, path, expected):
    touch(tmp_path, *(path.format(p=person) for person in ("al", "bo")))
    assert labels(tmp_path, layout=template) == [("al", *expected), ("bo", *expected)]


@pytest.mark.parametrize(
    ("layout", "cause"),
    [
        ("{view}/{subject}", "has 2 levels, and the walks have 3"),
        ("{view}/{sequence}/*", "does not say who walks"),
        ("{view}/{subjcet}/*", "did you mean 'subject'"),
        ("{view}/p{subject}/*", "no walk fits"),
        ("GREW", "no walk fits"),
        ("CASIA", "unknown layout"),
    ],
)
def test_a_wrong_layout_is_refused(tmp_path, layout, cause):
    with pytest.raises(GaitError, match=cause):
        find_walks(touch(tmp_path, *grid("000 090", "al bo", "one two")), layout=layout)


@pytest.mark.parametrize(
    "text",
    [
        "path,subject,sequence,view\nx/1,José,nm-01,090\nx/2.npz,007,bg-01,90\n",
        '\ufeffMy walks\r\n\r\nView; Path ;Person;Sequence;\r\n090;"x\\1";José;nm-01;\r\n;;;;\r\n'
        "90;x/2.npz;007;bg-01;\r\n",
        "path\tsubject\tsequence\tview\nx.zip/1\tJosé\tnm-01\t090\nx.zip/2.npz\t007\tbg-01\t90",
    ],
)
def test_a_list_of_paths_and_labels(tmp_path, text):
    shutil.make_archive(tmp_path / "x", "zip", touch(tmp_path / "x", "1", "2.npz", "unlisted"))
    (file := tmp_path / "walks.csv").write_bytes(text.encode())
    assert labels(file) == [("007", "bg-01", "090", "bg"), ("José", "nm-01", "090", "nm")]
    assert find_walks(file).layout == "CASIA-B"


def test_a_condition_joins_the_sequence_only_where_it_must(tmp_path):
    touch(tmp_path, "a", "b")
    header = "path,subject,sequence,view,condition\n"
    (file := tmp_path / "walks.csv").write_text(header + "a,al,1,0,bag\nb,al,1,90,BAG\n")
    assert labels(file) == [("al", "1", "0", "bag"), ("al", "1", "90", "bag")]
    file.write_text(header + "a,al,1,0,bag\nb,al,1,0,coat\n")
    assert labels(file) == [("al", "bag-1", "0", "bag"), ("al", "coat-1", "0", "coat")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,al\n", "no header"),
        ("path,subject\na,al\nb,\n", "line 3: no subject"),
        ("path,subject\na,Smith, Al\n", "line 2: more cells"),
        ("path,subject\na,al\na,bo\n", "two sets of labels"),
        ("path,subject\na,7\nb,007\n", "spell one person one way"),
        ("path,subject\na,../al\n", "holds a slash"),
        ("path,subject\n", "lists no walk"),
        ("path,subject\n.,al\n", "holds 2 walks"),
        ("path,subject\nc,al\n", "no walk is there"),
        ("path,subject\na/1.png,al\na/2.png,al\n", "not each frame"),
    ],
)
def test_a_faulty_list_is_refused(tmp_path, text, cause):
    (touch(tmp_path, "a", "a/2.png", "b") / "walks.csv").write_text(text)
    with pytest.raises(GaitError, match=cause):
        find_walks(tmp_path / "walks.csv")


def walk_labels(path):
    return [(walk.subject, walk.sequence, walk.view) for walk in find_walks(path).walks]


@pytest.mark.parametrize(
    ("layout", "walks"),
    [
        ("CASIA-B", ["125/nm-01/000", "alice/BG-02/090"]),
        ("CASIA-C", ["001/fb01", "001/fn00", "002/fs00"]),
        ("person/walk", ["1/1", "1/2", "2/1", "2/2", "10/10"]),
        ("person/walk", ["alice/monday", "bob/monday"]),
        ("OU-MVLP", ["00001/00/015", "00001/01/270", "00002/00/015"]),
        ("person/walk/view", ["al/a/door", "al/a/hall", "bo/a/door"]),
    ],
)
@pytest.mark.parametrize("double", [False, True])
def test_usual_layouts(tmp_path, layout, walks, double):
    touch(
        tmp_path / "wrap", *(f"{walk.split('/')[0]}/{walk}" if double else walk for walk in walks)
    )
    assert find_walks(tmp_path).layout == layout
    assert ["/".join(filter(None, walk)) for walk in walk_labels(tmp_path)] == walks


def test_casia_a_and_spellings_of_a_view(tmp_path):
    assert walk_labels(touch(tmp_path / "a", "fyc/45_2", "zl/00_1")) == [
        ("fyc", "45_2", "45"),
        ("zl", "00_1", "00"),
    ]
    root = touch(tmp_path / "b", "1/nm-01/090", "2/nm-01/090", "3/NM-01/90")
    assert {view for *_, view in walk_labels(root)} == {"090"}
