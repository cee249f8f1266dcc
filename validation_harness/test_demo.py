from tests.support import Repo


def test_the_demo_judges_its_five_patches(repo):
    run = repo.cli("demo", "../demo")
    assert run.code == 0, run.output
    tree = Repo(repo.path.parent / "demo").tree
    verdicts = [node.get("verdict") for node in tree["nodes"].values()]
    assert verdicts[1:5] == ["tradeoff", "failed", "accepted", "overfit"], run.output
    assert tree["best_candidate"] == "node_03"
    assert abs(tree["nodes"]["node_05"]["ratios"]["peak_memory_mb"][0] - 1) < 0.01
