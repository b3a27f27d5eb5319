"""Tracked folders whose store is in PostgreSQL."""

from tracking.project import Project


def test_a_folder_is_tied_on_one_machine_and_changed_from_another(cluster, binary, tmp_path):
    elsewhere = cluster(objects=False)
    project = Project(binary, tmp_path, store=elsewhere.url).create({"a": "one\n-\ntwo\n"})
    namespace = project.json("track")["namespace"]
    assert len(list(project.scratch.glob("home/**/cairn-folders/*/*/folder.json"))) == 1

    elsewhere.run("--ns", namespace, "write", "/a", stdin=b"one\n-\n2\n")
    elsewhere.run("--ns", namespace, "write", "/b", stdin=b"theirs")
    project.create({"a": "1\n-\ntwo\n", "b": "ours"})
    assert project.unsaved() == {"/a": "changed", "/b": "added"}
    project.run("save")
    assert project.read("a") == "1\n-\n2\n"
    assert (project.read("b"), project.read("b.folder-4")) == ("theirs", "ours")

    project.run("fork", "try")
    project.run("--ns", "try", "checkout", "../try")
    assert project.at(tmp_path / "try").real() == project.real()
    project.close()
    assert project.json("track", "--list") == []
