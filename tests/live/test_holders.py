"""holders, paths, and what the analysis adds to report and diff, on shapes whose sizes are worked out by hand."""
import pytest

from harness import APPS, App, Cli, app_command, dotnet_host

ONE_FIELD, TWO_FIELDS, ARRAY_HEADER = 24, 32, 24


@pytest.fixture(scope="module", params=[3, 10])
def shapes(request, tmp_path_factory):
    """A store with one snapshot."""
    if not dotnet_host(request.param) or not (APPS / "LeakApp").is_dir():
        pytest.skip(f"needs .NET {request.param}, and the SDK to build LeakApp")
    with Cli(tmp_path_factory.mktemp("shapes") / "store") as cli:
        with App(app_command("LeakApp", request.param)) as app:
            for command in ["diamond 100000", "shared 200000", "ring 50", "chain 20000", "doublechain 10000",
                            "weaktable 100", "churn 1", "pinned 300", "finalizer 200", "threadstatic 100"]:
                app.say(command)
            cli.run("collect", app.pid)
        yield cli


def outline(holder):
    return (holder["type"], holder["count"], holder["retained_bytes"], [outline(child) for child in holder["children"]])


def top(cli, name):
    [holder] = [holder for holder in cli.json("holders")["holders"] if holder["name"] == name]
    return holder


def test_the_bottom_of_a_diamond_belongs_to_its_top(shapes):
    array = ARRAY_HEADER + 100000
    diamond = top(shapes, "Planted.Shapes.diamond")
    assert (diamond["root"], diamond["retained_bytes"]) == ("static", TWO_FIELDS + 3 * ONE_FIELD + array)
    assert sorted(map(outline, diamond["children"])) == [
        ("Planted.Bottom", 1, ONE_FIELD + array, [("System.Byte[]", 1, array, [])]),
        ("Planted.Left", 1, ONE_FIELD, []), ("Planted.Right", 1, ONE_FIELD, [])]


def test_memory_of_two_statics_is_shared(shapes):
    bottom = top(shapes, "Planted.Bottom")
    assert (bottom["kind"], bottom["retained_bytes"]) == ("shared", ONE_FIELD + ARRAY_HEADER + 200000)
    assert [row["name"] for row in bottom["shared_by"]] == ["Planted.Left.Bottom", "Planted.Right.Bottom"]
    assert "(shared by Planted.Left.Bottom, Planted.Right.Bottom)" in shapes.run("holders").stdout


def test_cycles_and_chains_are_one_row_and_count_once(shapes):
    arrays = 50 * (ARRAY_HEADER + 1000)
    assert outline(top(shapes, "Planted.Shapes.ring")) == (
        "Planted.RingLink", 50, 50 * TWO_FIELDS + arrays, [("System.Byte[]", 50, arrays, [])])
    assert outline(top(shapes, "Planted.Shapes.chain")) == ("Planted.Link", 20000, 20000 * ONE_FIELD, [])
    assert outline(top(shapes, "Planted.Shapes.head")) == ("Planted.DoubleLink", 10000, 10000 * TWO_FIELDS, [])
    types = shapes.types("latest")
    assert types["Planted.RingLink"]["retained_bytes"] == 50 * TWO_FIELDS + arrays
    assert types["Planted.Link"]["retained_bytes"] == 20000 * ONE_FIELD


def test_a_dictionary_shows_its_contents_and_a_weak_value_its_key(shapes):
    assert [outline(child)[:2] for child in top(shapes, "Planted.Workloads.pages")["children"]] == [
        ("Planted.Page", 12000)]
    [document] = top(shapes, "Planted.Leaks.documents")["children"]
    [value] = document["children"]
    assert value["weak_value"] and outline(value)[:3] == ("Planted.Annotation", 100, 100 * (ONE_FIELD + 1024))


def test_the_tree_adds_up_and_can_be_narrowed(shapes):
    result = shapes.json("holders")
    assert sum(holder["retained_bytes"] for holder in result["holders"]) == result["snapshot"]["bytes"]
    assert not any(holder["children"] for holder in shapes.json("holders", "--depth", 1)["holders"])
    [documents] = shapes.json("holders", "--type", "*.Annotation")["holders"]
    assert documents["name"] == "Planted.Leaks.documents"
    [pages] = shapes.json("holders", "--top", 2)["holders"]
    assert [child["children"] for child in pages["children"]] == [[]]
    assert "None of the largest" in shapes.run("holders", "--type", "Absent").stdout
    assert "--depth" in shapes.error("holders", "--depth", 0, code=2)


def test_paths_name_the_root_and_each_field(shapes):
    [path] = shapes.json("paths", "--type", "Planted.Page")["paths"]
    assert (path["root"], path["count"], path["bytes"]) == ("static", 12000, 12000 * ONE_FIELD)
    assert [step["field"] for step in path["steps"]] == ["Planted.Workloads.pages", "_entries", "value"]
    [path] = shapes.json("paths", "--type", "planted.link")["paths"]
    assert (path["count"], [step["repeats"] for step in path["steps"]]) == (20000, [True])

    result = shapes.json("paths", "--type", "System.Byte[]")
    assert sum(path["bytes"] for path in result["paths"]) == shapes.types("latest")["System.Byte[]"]["bytes"]
    assert result["paths"] == sorted(result["paths"], key=lambda path: -path["bytes"])
    roots = {path["root"] for path in result["paths"] if path["count"] >= 100}
    assert {"static", "pinned", "finalizer queue"} < roots and roots & {"handle", "thread stack"}
    assert "No type matches" in shapes.run("paths", "--type", "Absent").stdout
    assert "needs --type" in shapes.error("paths", code=2)


def test_diff_names_the_holders_that_grew(cli, start_app):
    app = start_app(name="LeakApp")
    for count in 1100, 900:
        app.say("collection", count)
        app.say("churn", 100)
        cli.run("collect", app.pid)
    grown = cli.json("diff")["holders"][0]
    assert (grown["name"], grown["retained_delta"]) == ("Planted.Leaks.auditLog", 900 * (ONE_FIELD + 1024))
    assert [row["name"] for row in cli.json("diff", "--type", "AuditRecord")["holders"]] == [grown["name"]]

    cli.run("collect", app.pid, "--types-only")
    assert "Holders are not compared: snapshot 3 has no graph" in cli.run("diff").stdout
    assert "--types-only" in cli.error("holders")
    assert cli.types(3)["Planted.AuditRecord"]["retained_bytes"] is None
