import io
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import polars as pl
import pytest
from marks import marked, unmarked
from numpy.testing import assert_allclose
from scipy.special import expit, logit, softmax

import socialcausal as sc
from socialcausal import InputError, TooLargeError

NET = sc.Network.from_edges(["ann", "bo"], ["bo", "cy"], "both")
nan = np.nan


def read(text, net=NET, **options):
    posts = sc.read_posts(io.StringIO(text), net, **options)
    assert not unmarked(posts.summary())
    return posts


def beliefs(posts):
    return np.exp(posts.log_shared[:, :, 0])


@pytest.mark.parametrize("hypotheses", [2, 4])
def test_random_posts_against_a_loop(hypotheses):
    rng = np.random.default_rng(0)
    users, times = rng.choice(["ann", "bo", "cy", "stranger"], 60), rng.uniform(3, 40, 60)
    scores = rng.dirichlet(np.full(hypotheses, 0.3), 60)
    frame = pd.DataFrame(scores).add_prefix("h").assign(user=users, time=times)
    known = users != "stranger"
    steps = (times // 2.5 - times[known].min() // 2.5).astype(int)
    expected = np.full((steps[known].max() + 1, 3, hypotheses), nan)
    for step, k in np.ndindex(expected.shape[:2]):
        if (mine := (steps == step) & (users == NET.agents[k])).any():
            expected[step, k] = softmax(np.log(np.maximum(scores[mine], 0.01)).mean(axis=0))
    for source in (frame, io.StringIO(frame.to_csv())):
        posts = sc.read_posts(source, NET, bin=2.5, clip=0.01)
        assert_allclose(np.exp(posts.log_shared), expected)
        assert posts.hypotheses == tuple(f"h{i}" for i in range(hypotheses))
        assert posts.origin.counts["scores clipped"] == (scores[known] < 0.01).any(axis=1).sum()
        assert posts.post_counts.sum() == known.sum()


def test_whatever_is_dropped_or_clipped_is_counted():
    posts = read("user,time,score\nann,1,0\nann,4,1\n\nbo,4,.6\nBO,4,.6\nbo,2,n/a\n,2,.5\nbo,,.5\ndi,9,.5\n")
    assert_allclose(beliefs(posts), [[0.001, nan, nan], [nan] * 3, [nan] * 3, [0.999, 0.6, nan]])
    assert posts.times.tolist() == [1, 2, 3, 4]
    assert posts.origin.counts == {
        "rows": 8,
        "empty rows": 1,
        "labels matched to an agent spelled almost alike": 1,
        "rows without a user or a time": 2,
        "posts by users who are not in the network": 1,
        "rows without a score": 1,
        "scores clipped": 2,
        "posts averaged with another in their step": 1,
        "steps with no post": 2,
    }
    assert (list(posts.silent), list(posts.constant), list(posts.unknown)) == (["cy"], ["bo"], ["di"])
    assert "Never posted: 'cy'" in repr(posts)
    assert posts.to_frame().loc[("bo", 4)].tolist() == pytest.approx([0.6, 0.4])


def test_one_accounts_silence_costs_the_others_nothing():
    rows = [(user, day, 0.3 + day / 200) for user in NET.agents for day in range(90)]
    expected = beliefs(sc.read_posts(rows, NET))
    expected[30:60, 1] = nan
    quiet = [row for row in rows if not (row[0] == "bo" and 30 <= row[1] < 60)]
    assert_allclose(beliefs(sc.read_posts(quiet, NET)), expected)


def test_scales():
    for text, options in (
        ("ann 0 0.2", {}),
        ("ann 0 -0.6", {"scale": "signed"}),
        ("user;day;compound\nann;0;−0,6", {}),
        (f"user,step,log_odds\nann,0,{logit(0.2)}", {}),
        (f"ann 0 7 {7 + np.log(4)}", {"user": 0, "time": 1, "score": [2, 3], "scale": "log-odds"}),
        ("ann 0 0.2 0.8", {}),
    ):
        assert_allclose(np.exp(read(text, **options).log_shared[0, 0]), [0.2, 0.8])
    assert_allclose(read("ann 0 -900", scale="log-odds", clip=0).log_shared[0, 0], [-900, 0])
    assert_allclose(beliefs(read("ann 0 inf", scale="log-odds"))[0, 0], 0.999)


MOMENTS = [datetime(2024, 3, 9, 23, 30, tzinfo=UTC), datetime(2024, 3, 13, 0, 15, tzinfo=UTC)]
INDIA, WEST = timezone(timedelta(hours=5.5)), timezone(timedelta(hours=-5))


@pytest.mark.parametrize(
    "spell",
    [
        *(
            lambda t, layout=layout: t.strftime(layout)
            for layout in [
                "%Y-%m-%dT%H:%M:%SZ",
                "%Y-%m-%d %H:%M:%S.000",
                "%Y-%m-%d %H:%M UTC",
                "%Y/%m/%d %H:%M",
                "%d/%m/%Y %H:%M",
                "%d.%m.%Y, %H:%M",
                "%m/%d/%Y %I:%M %p",
                "%d %b %Y %H:%M",
                "%B %d, %Y %H:%M",
                "%a %b %d %H:%M:%S +0000 %Y",
                "%a, %d %b %Y %H:%M:%S GMT",
                "%Y%m%d%H%M",
                "%Y%m%dT%H%M%SZ",
            ]
        ),
        lambda t: t.astimezone(INDIA if t.day == 9 else WEST).isoformat(),
        lambda t: t.astimezone(INDIA).strftime("%Y-%m-%d %H:%M%z"),
        lambda t: t.astimezone(INDIA).strftime("%Y-%m-%d %H:%M GMT+5:30"),
        lambda t: t.astimezone(WEST).strftime("%Y-%m-%d %I:%M %p EST"),
        *(lambda t, size=size: int(t.timestamp()) * size for size in (1, 1000, 10**9)),
    ],
)
def test_spellings_of_times(spell):
    text = "user\ttime\tscore\n" + "".join(f"ann\t{spell(moment)}\t0.5\n" for moment in MOMENTS) + "bo\t\t0.5"
    posts = read(text, bin="15min")
    assert posts.times[[0, -1]].tolist() == [moment.replace(tzinfo=None) for moment in MOMENTS]
    assert read(text).times.astype("M8[h]").astype(str).tolist() == [
        f"2024-03-{d:02}T00" for d in range(9, 14)
    ]


def test_typed_times():
    columns = {"user": ["ann", "bo"], "time": MOMENTS, "score": [0.25, 0.75]}
    frame = pd.DataFrame(columns)
    local = frame.assign(time=frame["time"].dt.tz_convert(INDIA))
    for source in (frame, local, local.set_index("time"), pl.DataFrame(columns), frame.astype(str)):
        posts = sc.read_posts(source, NET, bin=timedelta(days=2))
        assert_allclose(beliefs(posts), [[0.25, nan, nan], [nan] * 3, [nan, 0.75, nan]])


def test_dayfirst_and_numeric_bins():
    assert len(read("ann 01/02/2024 .5\nann 02/02/2024 .5", dayfirst=True).times) == 2
    assert len(read("ann 01/02/24 .5\nann 02/02/24 .5", dayfirst=False).times) == 32
    assert len(read("ann 0 .5\nann 0.3 .5", bin="0.1").times) == 4
    assert read("ann 1700000000 .5\nann 1700000001 .5", bin=1).times.tolist() == [1700000000, 1700000001]


@pytest.mark.parametrize(
    "text",
    [
        "user,2024-01-01,2024-01-02,2024-01-03\nbo,0.2,,0.4\nann,0.5,0.6,0.6",
        "name,1 Jan 2024,2 Jan 2024,3 Jan 2024\nbo,0.2,,0.4\nann,0.5,0.6,0.6",
        ",0,1,2\nbo,0.2,NA,0.4\nann,0.5,0.6,0.6",
        "user,day1,day3,day2\nbo,0.2,0.4,\nann,0.5,0.6,0.6",
        "bo,0.2,,0.4\nann,0.5,0.6,0.6",
        "date,bo,ann\n2024-01-01,0.2,0.5\n2024-01-02,,0.6\n2024-01-03,0.4,0.6",
    ],
)
def test_wide_tables(text):
    assert_allclose(beliefs(read(text, layout="wide")).T, [[0.5, 0.6, 0.6], [0.2, nan, 0.4], [nan] * 3])
    quiet = read(text, layout="wide", repeats="silence")
    assert_allclose(beliefs(quiet).T, [[nan, 0.6, nan], [0.2, nan, 0.4], [nan] * 3])
    assert quiet.origin.counts["repeats, read as silence"] == 2
    if not text.startswith(("bo", "user,day")):
        assert_allclose(read(text).log_shared, read(text, layout="wide").log_shared)


def test_rows_without_names_go_to_numbered_agents():
    scores = np.linspace(0.1, 0.9, 36).reshape(3, 12)
    for text, order in (("2 0\n0 1", [2, 0, 1]), ("3 1\n1 2", [2, 0, 1])):
        net = sc.read_network(io.StringIO(text), "both")
        assert_allclose(beliefs(sc.read_posts(scores, net)), scores[order].T)
    assert_allclose(beliefs(sc.read_posts(pd.DataFrame(scores, [3, 1, 2]), net)), scores.T)
    for table, other in ((scores.T, net), (scores, NET)):
        with pytest.raises(InputError, match="no names"):
            sc.read_posts(table, other, layout="wide")


def test_repeats_in_a_long_table_follow_time():
    posts = read("ann 2 .7\nbo 0 .7\nann 0 .7\nann 1 .2\nann 3 .7", repeats="silence")
    assert_allclose(beliefs(posts)[:, 0], [0.7, 0.2, 0.7, nan])


def test_a_files_labels_find_integer_agents():
    posts = read("tweet_id,user_id,user_name,time,score\n9,1,x,0,0.3", sc.Network.ring(2))
    assert_allclose(beliefs(posts), [[nan, 0.3]])


def test_each_distinct_text_of_a_known_user_is_scored_once(monkeypatch):
    asked = []

    def score_texts(texts, model, **options):
        asked.append((texts, model))
        return np.array([0.9 if "good" in text else 0.2 for text in texts])

    monkeypatch.setattr("socialcausal.readers.text.score_texts", score_texts)
    posts = read(
        'user,time,text\nann,0,"so ""good"",\n# truly"\nbo,0,bad\nbo,1,bad\ncy,1,\ndi,1,no', model="m"
    )
    assert asked == [(['so "good",\n# truly', "bad"], "m")]
    assert_allclose(beliefs(posts), [[0.9, 0.2, nan], [nan, 0.2, nan]])
    assert posts.origin.counts["rows without a text"] == 1


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("ann 0 .5\nann 1 -.5", {}, 'line 2: the score -0.5 .*scale="signed"'),
        ("ann 0 2", {"scale": "signed"}, "between -1 and 1"),
        ("ann 0 .5\nann 1 1", {"clip": 0}, "line 2: .*clip="),
        ("ann 0 .5", {"clip": 0.5}, "clip must"),
        ("ann 0 .5", {"progress": "yes"}, "progress must"),
        ("ann 0 .5", {"bin": "1m"}, "bin must"),
        ("ann 0 .5", {"bin": "1D"}, "must be a number"),
        ("ann 0 .5", {"model": "m"}, "text="),
        ("ann 2024-01-01 .5", {"bin": 2}, "duration"),
        ("ann 0.5 .5", {}, "bin="),
        ("di 0 .5", {}, "none of its users, such as 'di'"),
        ("ann 0 5 .5", {}, "no header"),
        ("who,time,score\nann,0,.5", {}, "user="),
        ("user,date,time,score\nann,2024-01-01,10,.5", {}, "both fit"),
        ("user,time,likes,shares\nann,0,3,4", {}, "score="),
        ("user,time,label,score\nann,0,NEGATIVE,0.99", {}, "confidence"),
        ("user,time,a,b\nann,0,.5,.4", {"score": ["a", "b"]}, "line 2: .*sum to 0.9"),
        ("ann,01/02/2024,.5\nann,02/02/2024,.5", {}, "line 1: '01/02/2024' .*dayfirst="),
        ("ann,13/02/2024,.5\nann,02/13/2024,.5", {}, "line 2: .*no month 13"),
        ("ann,24-01-31,.5", {}, "short year"),
        ("ann,2024-01-01 10:00:00,.5\nann,2024-02-30 10:00:00,.5", {}, "line 2: .*not a date"),
        ("ann,2024-01-01 10:00:00Z,.5\nann,2024-01-01 10:00:00,.5", {}, "line 2: .*no time zone"),
        ("ann,2024-01-01 10:00 IST,.5", {}, "ambiguous time zone"),
        ("ann,2024-01-05,.5\nann,2024-01,.5", {}, "line 2: .*whole date"),
        ("ann,10:00,.5", {}, "whole date"),
        ("ann,2024-01-01,.5\nann,2024-01-01,.5\nann,today,.5", {}, "line 3: 'today'"),
        ("ann 1700000000 .5\nann 1700000001 .5\nann 1700000000000 .5", {}, "most times are seconds"),
        ("ann,.1,.2\nann,.3,.4", {"layout": "wide"}, "several rows"),
    ],
)
def test_errors_name_the_cause(text, options, message):
    with pytest.raises(InputError, match=message) as caught:
        read(text, **options)
    assert not unmarked(caught.value.message)


def test_the_summary_marks_options_and_not_users():
    summary = sc.read_posts([("ann", "2024-01-01", 0.5), ("clip=0", "2024-01-01", 0.5)], NET).summary()
    assert "Not in the network: 'clip=0'." in summary
    assert marked(summary) == [("scale", "probability"), ("bin", None)]


@pytest.mark.parametrize("score", ["score", ["score", "zero", "zero too"]])
def test_a_belief_near_1_keeps_its_digits(score):
    posts = read("user,time,score,zero,zero too\nann,0,50,0,0", score=score, scale="log-odds", clip=0)
    assert_allclose(posts.log_shared[0, 0, 0], -(len(posts.hypotheses) - 1) * np.exp(-50), rtol=1e-14)


def test_a_stray_time_is_pointed_out():
    assert "between 1970-01-01 and 2024-10-01" in read("ann,1 JAN 1970,.5\nann,1 OCT 2024,.5").summary()


def test_too_many_steps_are_refused():
    with pytest.raises(TooLargeError, match="longer bin=") as caught:
        read("ann 0 .5\nann 1e18 .5", bin=1)
    assert caught.value.argument == "bin"


@pytest.mark.parametrize(("name", "shape"), [("elon_musk", (2083, 20, 2)), ("ben", (1968, 28, 2))])
def test_epfl_sets(data, name, shape):
    matrix = data / f"twitter-epfl/{name}_original_combination_matrix.npy"
    net = sc.read_network(matrix)
    assert_allclose(net.matrix.toarray(), np.load(matrix))
    path = data / f"twitter-epfl/{name}_beliefs.txt"
    posts = sc.read_posts(path, net, scale="log-odds", repeats="silence")
    odds = np.loadtxt(path, delimiter=",").T
    assert posts.log_shared.shape == shape
    assert_allclose(beliefs(posts), np.where(np.diff(odds, axis=0, prepend=0) == 0, nan, expit(odds)))


def test_delhi_set(data):
    net = sc.read_network(data / "twitter-delhi/edges_twitter.txt", "follows")
    posts = sc.read_posts(path := data / "twitter-delhi/opinion_twitter.txt", net)
    users, hours, scores = np.loadtxt(path).T
    found = beliefs(posts)[hours.astype(int), net.positions(users.astype(int).astype(str))]
    assert_allclose(found, scores.clip(0.001, 0.999))
    assert np.isfinite(beliefs(posts)).sum() == 20_026


def test_where_case_tells_agents_apart_it_tells_users_apart():
    net = sc.Network.from_edges(["aB", "ab"], ["xY", "xY"], "both")
    posts = sc.read_posts([("xY", 0, 0.2), ("Xy", 1, 0.9)], net)
    assert (posts.unknown.tolist(), posts.post_counts.sum()) == (["Xy"], 1)


def test_plain_numbers_are_averaged_as_they_are_or_in_logs():
    text = "user,time,score\nann,0,10\nann,0,1000\nbo,1,7\n"
    linear, log = read(text, scale="linear"), read(text, scale="log")
    assert (linear.scale, log.scale) == ("linear", "log")
    assert_allclose(linear.values, [[505, nan, nan], [nan, 7, nan]])
    assert_allclose(log.values, np.log([[100, nan, nan], [nan, 7, nan]]))
    assert_allclose(log.to_frame()["opinion"], [100, 7])
    with pytest.raises(InputError, match="line 5: the score 0 must be finite and above 0"):
        read(text + "cy,1,0\n", scale="log")
    with pytest.raises(InputError, match="numbers, not beliefs"):
        sc.gcl(NET, linear, delta=0.1)
