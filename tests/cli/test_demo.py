def test_the_demo_refuses_a_folder_in_use(repo):
    run = repo.write({"mine.txt": "keep"}).cli("demo", ".")
    assert (run.code, (repo.path / "mine.txt").read_text()) == (4, "keep")
    assert "in use" in run.output
