import io

import pandas as pd
import pytest
from marks import unmarked

import socialcausal as sc
from socialcausal import InputError
from socialcausal.readers import read_agents, read_group, read_links, read_values

NET = sc.Network.from_edges(["Ann Lee", "@bo"], ["@bo", "cy"], "both")
Text = io.StringIO


@pytest.mark.parametrize(
    "text",
    [
        "cy,0.3\nAnn Lee,0.1\n@bo,0.2",
        "who;d\ncy;0,3\nann lee;0,1\n'@bo;0,2",
        "Id,Label,age,Informativeness\n1,cy,50,0.3\n2,Ann Lee,60,0.1\n3,@bo,70,0.2",
        ",agent,town,d\n0,cy,Rome,0.3\n1,Ann Lee,Oslo,0.1\n2,@bo,Lima,0.2",
    ],
)
def test_values_follow_the_networks_order(text):
    assert read_values(Text(text), NET).tolist() == [0.1, 0.2, 0.3]


def test_several_columns_defaults_and_integer_labels():
    ring = sc.Network.ring(3)
    assert read_values(Text("2 5 6\n0 1 2"), ring, default=0).tolist() == [[1, 2], [0, 0], [5, 6]]
    assert read_values(Text("node,a,b\n2,5,6"), ring, columns="b", default=0).tolist() == [0, 0, 6]
    assert read_values(pd.Series({2: 0.3, 0: 0.1, 1: 0.2}), ring).tolist() == [0.1, 0.2, 0.3]
    frame = pd.DataFrame({"informativeness 1": [1, 2, 3], "informativeness 2": [4, 5, 6]})
    assert read_values(Text(frame.to_csv()), ring).tolist() == frame.to_numpy().tolist()


def test_groups():
    assert read_group(Text("cy 0.25"), NET)["cy"].tolist() == [0.25, 0.75]
    assert read_group(Text("agent,a,b,c\ncy,0.2,0.3,0.5"), NET)["cy"].tolist() == [0.2, 0.3, 0.5]
    assert read_group(Text("Ann Lee\ncy\n"), NET) == {"Ann Lee": None, "cy": None}


def test_lists_of_agents():
    for source in (
        Text("cy\nAnn Lee\ncy"),
        Text("user\ncy\nAnn Lee"),
        Text("x,user\n1,cy\n2,Ann Lee"),
        ["cy", "Ann Lee"],
    ):
        assert read_agents(source, NET).tolist() == ["cy", "Ann Lee"]


def test_links_are_speaker_then_listener():
    assert read_links(Text("follower,followee\ncy,@bo\ncy,@bo"), NET) == [("@bo", "cy")]
    assert read_links(Text("cy @bo"), NET, "influences") == [("cy", "@bo")]
    assert read_links(Text("0 1"), sc.Network.ring(2), "both") == [(0, 1), (1, 0)]


@pytest.mark.parametrize(
    ("reader", "text", "message"),
    [
        (read_values, "cy,1\n@bo,2", "no informativeness for 'Ann Lee'"),
        (read_values, "cy,1\ndi,2", "line 2: no agent is labelled 'di'"),
        (read_values, "cy,1\ncy,2", "line 2: 'cy' has two rows"),
        (read_values, "cy,1\n@bo,", "line 2: .*missing"),
        (read_values, "agent,age,followers\ncy,1,2", "columns="),
        (read_values, "cy", "only one column"),
        (read_group, "cy,1.5", "line 1: a belief"),
        (read_group, "cy,0.5,0.6", "line 1: a belief"),
        (read_agents, "suspects\ncy", "header=True"),
        (read_links, "cy,@bo", "which way"),
        (read_links, "cy,di", "no agent is labelled 'di'"),
        (read_links, "from,to\ncy,@bo\ncy,", "lacks one end"),
    ],
)
def test_errors_name_the_cause(reader, text, message):
    with pytest.raises(InputError, match=message) as caught:
        reader(Text(text), NET)
    assert not unmarked(caught.value.message)


def test_agents_on_one_line_are_not_cut_to_the_first():
    net = sc.Network.from_edges(["ann"], ["bo"], "both")
    with pytest.raises(InputError, match="several agents"):
        read_agents(io.StringIO("ann,bo\n"), net)


def test_other_numbers_are_not_taken_for_beliefs(tmp_path):
    net = sc.Network.from_edges(["ann"], ["bo"], "follows")
    with pytest.raises(InputError, match="'bot_score' may not be a belief"):
        read_group(io.StringIO("agent,bot_score\nann,0.9\n"), net)
    model = sc.Model(net, 0.1, delta=0.1)
    for result, listed in ((model.rank(), ["bo", "ann"]), (model.choose(1), ["bo"])):
        sc.write_table(result, path := tmp_path / "result.csv")
        assert read_group(path, net) == dict.fromkeys(listed)


def test_unknown_labels_are_skipped_and_counted_on_request():
    with pytest.raises(InputError, match='bad_rows="skip"'):
        read_agents(["cy", "di"], NET)
    for call, kept in (
        (lambda **how: read_agents(["di", "cy", "ed"], NET, **how).tolist(), ["cy"]),
        (lambda **how: list(read_group(Text("di,.1\ncy,.2\n@bo,7"), NET, **how)), ["cy"]),
        (lambda **how: read_values(Text("di,1\ncy,2\ned,3"), NET, default=0, **how).tolist(), [0, 0, 2]),
        (lambda **how: read_links(Text("cy,di\ncy,@bo\ned,cy"), NET, "follows", **how), [("@bo", "cy")]),
    ):
        with pytest.warns(UserWarning, match="cannot be read: 2"):
            assert call(bad_rows="skip") == kept
    with pytest.raises(InputError, match="none of its rows"):
        read_agents(["di"], NET, bad_rows="skip")
