"""The manual's questions get the same answers from a Parquet export as from the API."""

import re
import subprocess
from contextlib import chdir

import chdb.session
import duckdb
import pandas as pd
import pytest

from support import BINARIES, examples, get, running

VIEWS, QUESTIONS = examples("Parquet", "sql")
USAGE, ENDINGS, P95 = QUESTIONS.split(";")[:-1]
AMOUNTS = ["requests", "errors", "promptTokens", "generatedTokens", "reusedTokens"]


@pytest.fixture(scope="module", autouse=True)
def api(tmp_path_factory):
    """A generated fleet, served, and exported in two runs to `fleet` in the working directory."""
    collector, database = BINARIES / "hushbeat-collector", "--database=sqlite://hushbeat.db"
    with chdir(tmp_path_factory.mktemp("warehouse")):
        fleet = [BINARIES / "fleet", "--sessions=400", "--end=2026-03-10T12:00:00Z"]
        reports = subprocess.check_output(fleet)
        subprocess.run([collector, "import", database, "-"], input=reports, check=True)
        for days in ["--to=2026-02-14", "--from=2026-02-13"]:
            export = [collector, "export", database, "--format=parquet", "--output=fleet", days]
            subprocess.run(export, check=True)
        serve = [collector, "serve", database, "--listen=127.0.0.1:0", "--retention=100y"]
        with running(*serve, stdout=subprocess.PIPE, text=True) as server:
            url = server.stdout.readline().split()[-1]

            def rows(route):
                answer = get(f"{url}/api/v1/{route}")[1]["rows"]
                assert len(answer) > 1, route
                return answer

            yield rows


@pytest.fixture(scope="module", params=["duckdb", "clickhouse"])
def sql(request, api):
    """Gives a query's answer as a data frame."""
    if request.param == "duckdb":
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
            connection.execute(VIEWS)
            yield lambda query: connection.sql(query).df()
    else:
        with chdb.session.Session() as session:
            session.query(re.sub(r"FROM ('.*')", r"SELECT * FROM file(\1)", VIEWS))
            yield lambda query: session.query(query, "ArrowTable").to_pandas()


def same(frame, rows):
    """Holds a frame to the API's rows, in any order. A null must stay null."""

    def plain(cell):
        if pd.isna(cell):
            return None
        return f"{cell:%F}" if hasattr(cell, "strftime") else cell

    found = [tuple(map(plain, row)) for row in frame.itertuples(index=False)]
    assert len(found) == len(rows)
    assert set(found) == set(map(tuple, rows))


def breakdown(api, query, *totals):
    return [[*row["key"], *(row[total] for total in totals)] for row in api(f"breakdown?{query}")]


def usage_by_version(api, *totals):
    return breakdown(api, "by=version&from=2026-02-01&to=2026-02-28&plausible=true", *totals)


def endings(api):
    rows = api("usage?of=llm.finishReason&daily=true")
    return [[row["day"], row["label"], row["count"]] for row in rows]


def p95_by_gpu(api):
    return [[*row["key"], row["p95"]] for row in api("latency?phase=firstToken&by=gpuName")]


def test_usage_by_version(api, sql):
    same(sql(USAGE), usage_by_version(api, "sessions", "requests", "errors"))


def test_endings_by_day(api, sql):
    same(sql(ENDINGS), endings(api))


def test_p95_by_gpu(api, sql):
    same(sql(P95), p95_by_gpu(api))


def test_a_disaggregated_request_counts_once_and_unknown_stays_null(api, sql):
    totals = [*AMOUNTS, "starts", "startupFailures", "failedExits"]
    expected = breakdown(api, "by=disaggRole,runtimeKind", *totals)
    assert any(role == "context" and requests == 0 for role, _, requests, *_ in expected)
    assert any(None in row[2:] for row in expected)
    sums = ", ".join(f"sum({total})" for total in totals)
    query = f"SELECT disaggRole, runtimeKind, {sums} FROM days JOIN sessions USING (sessionId)"
    same(sql(f"{query} GROUP BY disaggRole, runtimeKind"), expected)


def test_columns_with_dots_in_their_names_have_their_types(api, sql):
    query = """
        SELECT "llm.tensorParallelSize" AS size, "features.lora" AS lora, sum(lifetimeRequests)
        FROM sessions WHERE "setting.kv_cache_config.enable_block_reuse" = 'true'
        AND firstSeen >= '2026-01-01' GROUP BY size, lora
    """
    filters = "setting.kv_cache_config.enable_block_reuse=true&firstSeenFrom=2026-01-01"
    by = "by=llm.tensorParallelSize,features.lora"
    same(sql(query), breakdown(api, f"{by}&{filters}", "requests"))


def test_usage_by_version_in_pandas(api):
    names = {}
    exec(*examples("Parquet", "python"), names)
    same(names["usage"].reset_index(), usage_by_version(api, "requests", "errors"))


def test_endings_by_day_in_pandas(api):
    counts = pd.read_parquet("fleet/counts", filters=[("metric", "=", "llm.finishReason")])
    same(counts.groupby(["day", "label"], as_index=False)["count"].sum(), endings(api))


def test_p95_by_gpu_in_pandas(api):
    bins = pd.read_parquet("fleet/bins", filters=[("phase", "=", "firstToken")])
    bins = bins.merge(pd.read_parquet("fleet/sessions", columns=["sessionId", "gpuName"]))
    merged = bins.groupby(["gpuName", "le"], as_index=False, dropna=False)["count"].sum()
    counts = merged.groupby("gpuName", dropna=False)["count"]
    above = merged[counts.cumsum() * 100 >= counts.transform("sum") * 95]
    same(above.groupby("gpuName", as_index=False, dropna=False)["le"].min(), p95_by_gpu(api))
