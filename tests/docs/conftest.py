from harness import PROJECT

collect_ignore_glob = [] if (PROJECT / "src/lang/CMakeLists.txt").exists() else ["test_*"]
