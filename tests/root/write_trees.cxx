// Writes tests/fixtures/ttree-features.root, whose values test_features.py computes again from each entry's number.
//
//   root -l -b -q 'write_trees.cxx+("../fixtures/ttree-features.root")'
#include <Math/Vector4D.h>
#include <ROOT/RVec.hxx>
#include <ROOT/TIOFeatures.hxx>
#include <TClonesArray.h>
#include <TFile.h>
#include <TH2.h>
#include <TH3.h>
#include <TLorentzVector.h>
#include <TProfile.h>
#include <TTree.h>
#include <array>
#include <map>
#include <set>
#include <string>
#include <vector>

constexpr int kEntries = 40, kBasket = 300;

enum class Colour : short { red, green, blue };

struct Point {
    float x = 0, y = 0;
};

struct Hit : Point {
    std::string label;
    std::vector<short> samples;
    int grid[2][3] = {};
    Point centre;
};

struct Track : TObject {
    Double32_t chi2 = 0; //[0,16,12]
    int n = 0;
    float *residuals = nullptr; //[n]
    TString name;
    TLorentzVector p4;
    ClassDefOverride(Track, 1)
};

struct Header {
    int run = 0, shadowed = 0;
};

struct Event : Header {
    int shadowed = 0;
    Colour colour = Colour::red;
    Float16_t half = 0;
    Double32_t single = 0;
    int n = 0;
    double *weights = nullptr; //[n]
    std::array<long, 2> pair = {};
    std::string text;
    std::vector<bool> flags;
    std::vector<int> lists[2];
    std::set<int> ids;
    std::map<std::string, std::vector<float>> named;
    std::map<int, Point> places;
    std::vector<Hit> hits;
    std::vector<std::vector<Point>> rings;
    TClonesArray tracks{"Track"};
    Point *pointer = nullptr;
    std::vector<float> *heap = nullptr;
    ROOT::Math::PtEtaPhiMVector met;
    int last = 0;
};

#ifdef __ROOTCLING__
#pragma link C++ class std::vector < Hit> + ;
#pragma link C++ class std::vector < Point> + ;
#pragma link C++ class std::vector < std::vector < Point>> + ;
#pragma link C++ class std::map < int, Point> + ;
#pragma link C++ class std::map < std::string, std::vector < float>> + ;
#pragma link C++ class std::vector < TLorentzVector> + ;
#endif

static void fill(Event &e, int i) {
    static double weights[4];
    static float residuals[4] = {0.5, 1.5, 2.5, 3.5};
    e.run = i, e.Header::shadowed = -i, e.shadowed = 2 * i, e.last = 7 * i;
    e.colour = Colour(i % 3), e.half = i - 4.5, e.single = i + 0.25, e.pair = {i, -i};
    e.n = i % 4, e.weights = weights, e.text = std::string(i % 3, 'a');
    e.flags.clear(), e.ids.clear(), e.named.clear(), e.places.clear(), e.hits.clear(), e.rings.clear();
    e.lists[0].assign(i % 2, i), e.lists[1].assign(i % 3, -i);
    e.tracks.Clear();
    e.pointer = i % 2 ? new Point{1, 2} : nullptr;
    e.heap = i % 4 ? new std::vector<float>(i % 4, i) : nullptr;
    e.met = {10. + i, 0, 1, 0};
    for (int k = 0; k < e.n; k++) {
        weights[k] = i + 0.5 * k;
        e.flags.push_back(k % 2), e.ids.insert(i + k);
        e.named[std::string(k + 1, 'k')].assign(k, i);
        e.places[k] = {float(i), float(k)};
        e.hits.push_back({{float(i), float(k)},
                          std::string(k, 'h'),
                          std::vector<short>(k, i),
                          {{i, 1, 2}, {3, 4, k}},
                          {-1.f * k, 0}});
        e.rings.emplace_back(k, Point{float(i), float(k)});
        auto *track = static_cast<Track *>(e.tracks.ConstructedAt(k));
        track->chi2 = k + 0.5, track->n = k, track->residuals = residuals, track->name = TString('t', k);
        track->p4.SetXYZT(i, k, 0, 100);
    }
}

static void write_objects(const char *name, int split) {
    TTree tree(name, "");
    Event event;
    TLorentzVector p4;
    std::vector<Hit> hits;
    std::vector<TLorentzVector> jets;
    tree.Branch("event", &event, kBasket, split);
    tree.Branch("p4", &p4, kBasket, split);
    tree.Branch("Hit", &hits, kBasket, split);
    tree.Branch("jets", &jets, kBasket, split);
    TClonesArray *clones = &event.tracks, whole("TVector3");
    whole.BypassStreamer(false);
    TArrayF array(2);
    tree.Branch("Track", &clones, kBasket, split);
    tree.Branch("whole", &whole, kBasket, 0);
    tree.Branch("array", &array, kBasket, 0);
    for (int i = 0; i < kEntries; i++) {
        fill(event, i);
        p4.SetXYZT(i, 2, 3, 100), hits = event.hits, jets.assign(i % 3, p4);
        array[1] = i, whole.Clear();
        for (int k = 0; k < i % 4; k++) new (whole[k]) TVector3(i, k, 0);
        tree.Fill();
    }
    tree.Write();
}

enum Ending { kFlushed, kOffsetMap, kUnflushed };

static void write_leaves(const char *name, Ending ending) {
    TTree tree(name, "");
    if (ending == kOffsetMap) {
        ROOT::TIOFeatures features;
        features.Set(ROOT::Experimental::EIOFeatures::kGenerateOffsetMap);
        tree.SetIOFeatures(features);
    }
    struct {
        double x;
        int n;
        float y[2];
    } plain;
    struct {
        int count;
        float items[4];
    } own;
    unsigned char n;
    Long64_t big;
    short matrix[4][2][3];
    float values[4];
    Double32_t scaled;
    Float16_t halves[4];
    char text[400];
    std::string string;
    ROOT::RVecF rvec;
    std::vector<double> vector;
    std::vector<std::string> words;
    tree.Branch("plain", &plain, "x/D:n/I:y[2]/F", kBasket);
    tree.Branch("own", &own, "count/I:items[count]/F", kBasket);
    tree.Branch("small", &n, "small/b", kBasket);
    tree.Branch("big", &big, "big/L", kBasket);
    tree.Branch("matrix", matrix, "matrix[small][2][3]/S", kBasket);
    tree.Branch("values", values, "values[n]/F", kBasket);
    tree.Branch("scaled", &scaled, "scaled/d[-64,64,16]", kBasket);
    tree.Branch("halves", halves, "halves[small]/f", kBasket);
    tree.Branch("text", text, "text/C", kBasket);
    tree.Branch("string", &string, kBasket);
    tree.Branch("rvec", &rvec, kBasket);
    tree.Branch("vector", &vector, kBasket);
    tree.Branch("words", &words, kBasket);
    for (int i = 0; i < kEntries; i++) {
        n = own.count = i % 4, big = (1LL << 60) + i, scaled = i - 20.5;
        plain = {i + 0.5, i % 3, {float(i), float(-i)}};
        for (int k = 0; k < 4; k++) {
            own.items[k] = values[k] = halves[k] = i + k;
            for (int j = 0; j < 6; j++) matrix[k][j / 3][j % 3] = i + k + j;
        }
        string = std::string(i == 5 ? 300 : i % 3, 's');
        strcpy(text, string.c_str());
        rvec.assign(n, i), vector.assign(i % 13, i), words.assign(n, string);
        if (i == kEntries / 2) tree.Branch("late", &big, "late/L");
        tree.Fill();
    }
    ending == kUnflushed ? tree.AutoSave() : tree.Write();
}

static void write_histograms() {
    const double edges[] = {0, 1, 3, 10};
    TH1F one("one", ";mass", 3, edges);
    TH2I two("two", "", 2, 0, 2, 3, 0, 3);
    TH3D three("three", "", 2, 0, 2, 3, 0, 3, 4, 0, 4);
    TProfile profile("profile", "", 2, 0, 2);
    for (int i = 0; i < kEntries; i++) {
        one.Fill(i % 12 - 1, 0.5 * i), two.Fill(i % 4 - 1, i % 5 - 1), three.Fill(i % 4 - 1, i % 5 - 1, i % 7 - 1, i);
        profile.Fill(i % 3, i, 1 + i % 2);
    }
    one.Write(), two.Write(), three.Write(), profile.Write();
}

static void write_cycles() {
    TTree tree("grown", "");
    int i;
    tree.Branch("i", &i);
    for (i = 0; i < 6; i++) {
        tree.Fill();
        if (i % 3 == 2) tree.Write();
    }
}

void write_trees(const char *path) {
    TFile file(path, "RECREATE", "", 505);
    write_leaves("leaves", kFlushed);
    write_leaves("offset_map", kOffsetMap);
    write_leaves("unflushed", kUnflushed);
    write_objects("unsplit", 0);
    write_objects("split_once", 1);
    write_objects("split", 99);
    write_histograms();
    file.mkdir("outer")->mkdir("inner")->cd();
    write_cycles();
}
