// Makes large ADL samples from a few events. ROOT writes them, with zstd and its default clusters and baskets.
//
//   adl_resample SOURCE EVENTS OVERLAYS BRANCHES OUT...    OVERLAYS: other events whose jets are added to each
//   adl_resample --nano SOURCE ...                         as CMS stores NanoAOD: LZMA, short clusters and floats
//   adl_resample TTREE OUT                                 the same events as an RNTuple
//
// Each event is rotated in phi, mirrored in eta half of the time, and smeared by about 2%, so no float repeats and a
// compressor finds nothing that real data would not offer. Constants (the muon mass, "no b-tag") stay constant.
#include <ROOT/RNTupleImporter.hxx>
#include <TFile.h>
#include <TRandom3.h>
#include <TTree.h>
#include <cmath>
#include <cstring>
#include <stdexcept>
#include <string>
#include <vector>

constexpr int kMax = 32;
struct Objects {
    UInt_t n;
    float pt[kMax], eta[kMax], phi[kMax], mass[kMax], btag[kMax];
    Int_t charge[kMax];
};
struct Event {
    Int_t run, npvs;
    UInt_t lumi;
    ULong64_t event;
    Bool_t trigger;
    float met, metPhi, sumEt;
    Objects muon, electron, jet;
};

template <class F> void EachBranch(Event &e, F f) {
    f("run", "/I", &e.run);
    f("luminosityBlock", "/i", &e.lumi);
    f("event", "/l", &e.event);
    f("HLT_IsoMu24", "/O", &e.trigger);
    f("PV_npvs", "/I", &e.npvs);
    f("MET_pt", "/F", &e.met);
    f("MET_phi", "/F", &e.metPhi);
    f("MET_sumet", "/F", &e.sumEt);
    auto objects = [&](std::string name, Objects &o) {
        const std::string dim = "[n" + name + "]";
        f("n" + name, "/i", &o.n);
        f(name + "_pt", dim + "/F", o.pt);
        f(name + "_eta", dim + "/F", o.eta);
        f(name + "_phi", dim + "/F", o.phi);
        f(name + "_mass", dim + "/F", o.mass);
        if (name == "Jet")
            f(name + "_btag", dim + "/F", o.btag);
        else
            f(name + "_charge", dim + "/I", o.charge);
    };
    objects("Muon", e.muon);
    objects("Electron", e.electron);
    objects("Jet", e.jet);
}

std::vector<Event> ReadPool(const char *source) {
    Event e{};
    std::vector<Event> pool;
    TFile in(source);
    auto *tree = in.Get<TTree>("Events");
    if (!tree) throw std::runtime_error("no tree named Events in the source");
    for (auto *count : {"nMuon", "nElectron", "nJet"})
        if (tree->GetMaximum(count) > kMax) throw std::runtime_error("too many objects in one event");
    EachBranch(e, [&](std::string name, std::string, void *at) { tree->SetBranchAddress(name.c_str(), at); });
    for (Long64_t i = 0; i < tree->GetEntries(); ++i) {
        tree->GetEntry(i);
        pool.push_back(e);
    }
    return pool;
}

void AddJets(Objects &jets, const Objects &more) {
    for (UInt_t j = 0; j < more.n && jets.n < kMax; ++j, ++jets.n) {
        jets.pt[jets.n] = more.pt[j];
        jets.eta[jets.n] = more.eta[j];
        jets.phi[jets.n] = more.phi[j];
        jets.mass[jets.n] = more.mass[j];
        jets.btag[jets.n] = more.btag[j];
    }
}

void Jitter(Event &e, TRandom3 &rng) {
    auto noise = [&](double width) { return width * (2 * rng.Rndm() - 1); };
    const double turn = noise(M_PI), mirror = rng.Rndm() < 0.5 ? -1 : 1;
    auto rotate = [&](float phi) { return std::remainder(phi + turn + noise(0.01), 2 * M_PI); };
    e.met *= 1 + noise(0.02);
    e.sumEt *= 1 + noise(0.02);
    e.metPhi = rotate(e.metPhi);
    for (Objects *o : {&e.muon, &e.electron, &e.jet})
        for (UInt_t k = 0; k < o->n; ++k) {
            o->pt[k] *= 1 + noise(0.02);
            o->eta[k] = mirror * o->eta[k] + noise(0.02);
            o->phi[k] = rotate(o->phi[k]);
            if (o != &e.muon) o->mass[k] *= 1 + noise(0.02);
            if (o == &e.jet && o->btag[k] > 0) o->btag[k] *= 1 - 0.02 * rng.Rndm();
        }
}

// Keeps ten bits of the mantissa, as NanoAOD does for its objects.
void Shorten(Objects &o) {
    for (float *values : {o.pt, o.eta, o.phi, o.mass, o.btag})
        for (UInt_t k = 0; k < o.n; ++k) {
            uint32_t bits;
            std::memcpy(&bits, values + k, sizeof bits);
            bits &= ~0u << 13;
            std::memcpy(values + k, &bits, sizeof bits);
        }
}

// Branches that no query reads, in NanoAOD's mix: mostly trigger bits, then numbers of the event and of its jets.
struct Filler {
    bool bit;
    float values[kMax];
};

void AddFillers(TTree &tree, std::vector<Filler> &fillers) {
    for (size_t i = 0; i < fillers.size(); ++i) {
        const std::string name = (i % 6 == 0 ? "Jet_more" : i % 6 == 1 ? "More" : "HLT_More") + std::to_string(i);
        if (i % 6 < 2)
            tree.Branch(name.c_str(), fillers[i].values, (name + (i % 6 ? "/F" : "[nJet]/F")).c_str());
        else
            tree.Branch(name.c_str(), &fillers[i].bit);
    }
}

void Resample(const std::vector<Event> &pool, const std::string &target, long events, int overlays, int branches,
              unsigned seed, bool nano) {
    Event e{};
    TFile out(target.c_str(), "RECREATE", "", nano ? 209 : 505);
    auto *tree = new TTree("Events", "Events");
    if (nano) tree->SetAutoFlush(8000);
    EachBranch(e, [&](std::string name, std::string type, void *at) {
        tree->Branch(name.c_str(), at, (name + type).c_str());
    });
    std::vector<Filler> fillers(std::max(0, branches - tree->GetNbranches()));
    AddFillers(*tree, fillers);
    TRandom3 rng(seed);
    ULong64_t number = 0;
    for (long i = 0; i < events; ++i) {
        e = pool[rng.Integer(pool.size())];
        for (int k = 0; k < overlays; ++k) AddJets(e.jet, pool[rng.Integer(pool.size())].jet);
        e.run = pool[0].run;
        e.lumi = 1 + i / 5000;
        e.event = number += 1 + rng.Integer(2000);
        Jitter(e, rng);
        if (nano) Shorten(e.muon), Shorten(e.electron), Shorten(e.jet);
        for (Filler &filler : fillers) {
            const unsigned draw = rng.Integer(1 << 30);
            filler.bit = draw % 32 == 0;
            for (UInt_t k = 0; k <= e.jet.n && k < kMax; ++k) filler.values[k] = draw >> k & 255;
        }
        tree->Fill();
    }
    out.Write("", TObject::kOverwrite);
}

int main(int argc, char **argv) {
    if (argc == 3) {
        auto importer = ROOT::Experimental::RNTupleImporter::Create(argv[1], "Events", argv[2]);
        importer->SetIsQuiet(true);
        importer->Import();
        return 0;
    }
    const bool nano = argc > 1 && argv[1] == std::string("--nano");
    argc -= nano, argv += nano;
    if (argc < 6) return 2;
    const auto pool = ReadPool(argv[1]);
    for (int i = 5; i < argc; ++i)
        Resample(pool, argv[i], std::stol(argv[2]), std::stoi(argv[3]), std::stoi(argv[4]), i - 4, nano);
}
