// Writes tests/fixtures/friends.root and friends-other.root, for test_friends.py.
//
//   cd ../fixtures && root -l -b -q ../root/write_friends.cxx
static TTree *make_tree(const char *name, const char *column) {
    static int value = 1;
    auto tree = new TTree(name, name);
    tree->Branch(column, &value);
    tree->Fill();
    return tree;
}

void write_friends() {
    TFile other("friends-other.root", "recreate");
    make_tree("far", "score")->Write();
    other.Close();

    TFile file("friends.root", "recreate");
    make_tree("near", "sf")->Write();
    auto events = make_tree("Events", "x");
    events->AddFriend("near");
    events->AddFriend("ml=far", "friends-other.root");
    events->Write();
}
