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
from socialcausal.cli import main

EARLIEST_YEAR = "1678" if pd.__version__ < "3" else "0001"  # pandas 2 parses to nanoseconds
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
        ("ann 0 -3", {}, 'give scale="linear", scale="log-odds" or missing='),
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


SCORES = {"ann": [0.6, 0.7, 0.5], "bo": [0.3, 0.8, 0.9]}
POSTS = [(user, day, score) for user, scores in SCORES.items() for day, score in enumerate(scores, 13)]


def table(header, row):
    return header + "\n" + "".join(row.format(*post) + "\n" for post in POSTS)


def panel(header, row):
    return header + "\n" + "".join(row.format(user, *scores) + "\n" for user, scores in SCORES.items())


TEXTS = "user,date,text,score", "{},2024-03-{},TEXT,{}"
WITH_TEXT = {
    "lines": '"one, two\n\n# three, 4, five, six\n#six"',
    "escaped": r'"she said \"no, never\" twice"',
    "opens with a quotation": '"fine" she said',
    "never closed": '"so it starts',
    "NUL": "a\0b",
    "CR": "a\rb",
}
EXPORTS = {
    **{name: (table(*TEXTS).replace("TEXT", text, 2), {}) for name, text in WITH_TEXT.items()},
    **{
        f"closed rows later, {mark!r}": (
            table(*TEXTS)
            .replace("TEXT", '"a', 1)
            .replace("TEXT", "b", 2)
            .replace("TEXT", 'c"', 1)
            .replace(",", mark),
            {},
        )
        for mark in ",\t"
    },
    "questions": (table("user,date,score\nYour name,The day,How sure?", "{},2024-03-{},{}"), {}),
    "nested": (
        table("", '{{"by": {{"handle": "{}"}}, "time": {}, "m": {{"p": {}}}}}'),
        {"user": "by.handle"},
    ),
    "pages": (table("", '{{"data": [{{"user": "{}", "time": {}, "score": {}}}], "meta": {{}}}}'), {}),
    "date and hour": (table("user,date,time,score", "{},{}/03/2024,9:30 PM,{}"), {}),
    "named parts": (table("user,d,h,score", "{},2024-03-{},23:30,{}"), {"time": ["d", "h"]}),
    "year, month and day": (table("user,day,month,year,score", "{},{},3,2024,{}"), {}),
    "Stata": (table("user,date,score", "{},{}mar2024 09:05:00,{}"), {}),
    "SAS": (table("user,date,score", "{},{}MAR2024:09:05:00,{}"), {}),
    "Korean": (table("user,date,score", "{},2024년 3월 {}일,{}"), {}),
    "page": (table("user;date;score", "{};Mar {}, 2024 · 9:05 PM UTC;{}"), {}),
    "serial days": (table("user,date,score", "{},453{}.4,{}"), {"bin": "1D"}),
    "months": (table("user,date,score", "{},20{}-05,{}"), {"bin": "year"}),
    "ratings": (table("user,time,q", "{},{},{}e1"), {"scale": (0, 10)}),
    "words": (table("user,time,n,x", "{},{},1,W{}"), {"scale": {f"w{x}": x for _, _, x in POSTS}}),
    "a code": (table("user,time,score\ncy,13,-99.0\ncy,14,.", "{},{},{}"), {"missing": -99}),
    "a period": (
        table(f"user,date,score\nbo,{EARLIEST_YEAR}-01-01,.1\ncy,2024-03-16,.1", "{},2024-03-{} 23:00,{}"),
        {"since": "2024", "until": "2024-03-15"},
    ),
    "a topic": (table("user,time,score,topic\nann,13,oops,war", "{},{},{},tax"), {"where": {"topic": "tax"}}),
    "a corner": (panel("who,2024-03-13,2024-03-14,2024-03-15,mean", "{},{},{},{},.5"), {}),
    "R": (panel("id,X2024.03.13,X2024.03.14,X2024.03.15", "{},{},{},{}"), {}),
    "rounds": (panel("label,age,g2.1.p,g2.2.p,g2.3.p", "{},40,{},{},{}"), {"layout": "wide"}),
    "an item": (panel("id,a1,b1,a2,b2,a3,b3", "{},{},0,{},0,{},0"), {"score": "a*"}),
    "waves": (
        panel("id,post,pre,mid", "{0},{3},{1},{2}"),
        {"layout": "wide", "score": ["pre", "mid", "post"]},
    ),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_exports_give_the_clean_result(name):
    text, options = EXPORTS[name]
    assert_allclose(read(text, **options).values.T, [*SCORES.values(), [nan] * 3])


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("user,time,label,probability\nann,0,0,.9", {}, "confidence"),
        ("user,time,x,score\nann,0,1 star,.9", {}, "confidence"),
        ("user,time,x,prob\nann,0,Very Negative,.9", {}, "confidence"),
        ("user,time,stance_pred,score\nann,0,anti,.9", {}, "confidence"),
        ("user,created,x,score\nann,2011-01-01,1700000000,.5\nann,2011-01-01,1700090000,.5", {}, "time="),
        ("user,time,is_reply\nann,0,1", {}, "score="),
        ("user,time,score\nann,0,5\nann,1,3\nbo,1,1", {"bad_rows": "skip"}, r"scale=\(1, 7\)"),
        ("user,time,stance\nann,0,favor", {}, "for words scale="),
        ("user,time,stance\nann,0,favor\nbo,0,meh", {"scale": {"favor": 1}}, "line 3: 'meh'"),
        ("ann 0 1", {"scale": (1, 1)}, "scale must"),
        ("ann 0 1", {"scale": {"a": 2}}, "scale must"),
        ("ann 0 1", {"timezone": "Mars"}, "timezone must"),
        ("ann 0 1", {"since": "2024-01-01"}, "since must be a number"),
        ("ann 2024-01-01 1", {"until": "01/02/2024"}, "until must be a date"),
        ("user,week,day,score\nann,1,2,.5", {}, "no whole date"),
        ("user,month,day,score\nann,1,2,.5", {}, "no whole date"),
        (
            "user,created,posted,score\nann,2011-01-01,2024-01-01,.5\nann,2011-01-01,2024-01-02,.5",
            {},
            "time=",
        ),
        ("id,a1,a2,b1,b2\nann,0,0,1,1", {"layout": "wide"}, r'score="a\*"'),
        ("user,time,score,Topic\nann,0,.5,tax\nann,0,.1,war", {}, "'tax', 'war'.*where=.*pool=True"),
        ("user,time,score,topic\nann,0,.5,tax", {"where": {"topic": "taxes"}}, "the values are 'tax'"),
    ],
)
def test_doubts_are_put_to_the_caller(text, options, message):
    with pytest.raises(InputError, match=message) as caught:
        read(text, **options)
    assert not unmarked(caught.value.message)


def test_a_second_date_that_never_changes_raises_no_doubt():
    assert read("user,date,score,joined\n" + "ann,2024-01-01,.2,2020-01-01\n" * 2).post_counts[0] == 2


def test_topics_are_pooled_by_leave():
    text = "user,time,score,topic\nann,0,.2,tax\nann,0,.8,war"
    for options in ({"pool": True}, {"where": {"topic": ["tax", "war"]}}):
        assert_allclose(read(text, **options).values[0, 0], 0.5)


@pytest.mark.parametrize(
    "bad", ["bo,1700000000,.5,x", "bo,0,.5", "bo,soon,.5", "bo,1700000000,-99", "9.06E+17,1700000000,.5"]
)
def test_a_bad_post_is_named_or_skipped(bad):
    text = f"user,time,score\nann,1700000000,.2\n{bad}\nann,1700000001,.2\n"
    with pytest.raises(InputError, match=r'line 3: .*bad_rows="skip"'):
        read(text)
    posts = read(text, bad_rows="skip")
    assert (posts.post_counts.tolist(), posts.origin.counts["rows that cannot be read"]) == ([2, 0, 0], 1)


def test_a_zone_is_assumed_only_where_none_is_clear():
    times = [
        "2024-01-01 17:30",
        "2024-01-01 17:30 IST",
        "2024-01-01 5:30 PM India Standard Time",
        "2024-01-01T12:00Z",
    ]
    for zone in ("Asia/Kolkata", "+05:30", INDIA):
        posts = sc.read_posts([("ann", x, 0.5) for x in times], NET, bin="1min", timezone=zone)
        assert posts.times.tolist() == [datetime(2024, 1, 1, 12)]
    summer = sc.read_posts([("ann", datetime(2024, 7, 1, 12), 0.5)], NET, bin="1h", timezone="Europe/Paris")
    assert summer.times.tolist() == [datetime(2024, 7, 1, 10)]


@pytest.mark.parametrize(
    ("first", "last", "bin", "starts"),
    [
        ("2023-12", "2024-02", None, ["2023-12", "2024-01", "2024-02"]),
        ("Dec 2023", "January 2024", None, ["2023-12", "2024-01"]),
        ("202312", "202401", None, ["2023-12", "2024-01"]),
        ("2024-01-31", "2024-03-01", "month", ["2024-01", "2024-02", "2024-03"]),
        ("2024-02-10", "2024-04-01", "quarter", ["2024-01", "2024-04"]),
    ],
)
def test_months(first, last, bin, starts):
    assert (read(f"ann,{first},.5\nann,{last},.5", bin=bin).times == np.array(starts, "M8[us]")).all()


def test_the_command_takes_these_options(tmp_path, capsys):
    rows = [
        f"{u},{v},2024-01-{d:02},{1 + (d * d + len(u)) % 7},tax"
        for u, v in [("ann", "bo"), ("bo", "ann")]
        for d in range(1, 12)
    ]
    path = tmp_path / "export.csv"
    path.write_text(
        "\n".join(["user,reply_to_user,date,score,topic", *rows, "a,b,c,d,e,f", "bo,,2024-01-01,1,war"])
    )
    words = ["rank", str(path), "--weight", "count", "--posts", str(path), "--estimator", "gcl"]
    for advice in ("--bad-rows skip", "--where topic=tax", "--scale 1,7"):
        assert main(words) != 0
        assert advice in capsys.readouterr().err
        words += advice.split()
    assert main([*words, "--until", "2024-01-10"]) == 0
    assert "20 posts by 2 of 2 agents, in 10 steps" in capsys.readouterr().err
