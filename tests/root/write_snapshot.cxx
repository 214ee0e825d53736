// Writes tests/fixtures/rdataframe-variations.root, for test_snapshot.py. It has more variations than one mask has
// bits.
//
//   root -l -b -q 'write_snapshot.cxx("../fixtures/rdataframe-variations.root")'
#include <ROOT/RDataFrame.hxx>
#include <numeric>

void write_snapshot(const char *path) {
    constexpr int kMembers = 70;
    ROOT::RDF::RSnapshotOptions options;
    options.fIncludeVariations = true;
    auto members = [] {
        ROOT::RVecF weights(kMembers);
        std::iota(weights.begin(), weights.end(), 0);
        return weights;
    };
    ROOT::RDataFrame(100)
        .Define("n", [](ULong64_t entry) { return int(entry); }, {"rdfentry_"})
        .Define("x", [](int n) { return double(n); }, {"n"})
        .Vary(
            "x",
            [](double x) {
                return ROOT::RVecD{x - 5, x + 10};
            },
            {"x"}, {"down", "up"}, "scale")
        .Define("v",
                [](double x) {
                    return std::vector<double>{x, 2 * x};
                },
                {"x"})
        .Define("w", [] { return 1.f; })
        .Vary("w", members, {}, kMembers, "pdf")
        .Filter([](double x) { return x >= 50; }, {"x"})
        .Snapshot("t", path, {"x", "n", "v", "w"}, options);
}
