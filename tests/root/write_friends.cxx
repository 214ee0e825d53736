// Writes tests/fixtures/friends.root and friends-other.root, for test_friends.py.
//
//   cd ../fixtures && root -l -b -q ../root/write_friends.cxx
// Entry i has the value first + i.
static TTree *make_tree(const char *name, const char *column, int first, int entries = 3) {
    static int value;
    auto tree = new TTree(name, name);
    tree->Branch(column, &value);
    for (value = first; value < first + entries; value++) tree->Fill();
    return tree;
}

void write_friends() {
    TFile other("friends-other.root", "recreate");
    make_tree("far", "score", 20)->Write();
    other.Close();

    TFile file("friends.root", "recreate");
    make_tree("near", "sf", 10)->Write();
    make_tree("longer", "extra", 30, 4)->Write();
    auto indexed = make_tree("indexed", "x", 0);
    indexed->BuildIndex("x");
    indexed->Write();
    auto events = make_tree("Events", "x", 1);
    events->AddFriend("near");
    events->AddFriend("longer");
    events->AddFriend("indexed");
    events->AddFriend("ml=far", "friends-other.root");
    events->Write();
}
