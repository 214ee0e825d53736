// examples/ttbar in fully compiled RDataFrame with Vary: typed lambdas, nothing is JIT-compiled, one event loop a file.
//
//   ttbar_rdataframe SAMPLE FILE WEIGHT [SAMPLE FILE WEIGHT]...
//
// Prints a line for each histogram: the sample, the region, the variation and the 27 bins.
#include <ROOT/RDFHelpers.hxx>
#include <ROOT/RDataFrame.hxx>
#include <ROOT/RVec.hxx>
#include <TH1D.h>

#include <cmath>
#include <cstdio>
#include <string>

namespace {

using ROOT::RVecD;
using ROOT::RVecF;
using ROOT::RVecI;
using Floats = const RVecF &;
using Ints = const RVecI &;

int CountElectrons(Floats pt, Floats eta, Ints quality, Floats sip3d) {
    int count = 0;
    for (size_t i = 0; i < pt.size(); i++)
        count += pt[i] > 30 && std::abs(eta[i]) < 2.1 && quality[i] == 4 && sip3d[i] < 4;
    return count;
}

int CountMuons(Floats pt, Floats eta, const ROOT::RVecB &tight, Floats sip3d, Floats isolation) {
    int count = 0;
    for (size_t i = 0; i < pt.size(); i++)
        count += pt[i] > 30 && std::abs(eta[i]) < 2.1 && tight[i] && sip3d[i] < 4 && isolation[i] < 0.15;
    return count;
}

// Keyed like barn's, but with a cheaper generator and in single precision.
float Gauss(uint64_t key) {
    for (uint64_t factor : {0xbf58476d1ce4e5b9, 0x94d049bb133111eb, 0x9e3779b97f4a7c15})
        key = (key ^ key >> 31) * factor;
    const float u = float((key >> 40) + 1) * 0x1p-24f, v = float(key >> 8 & 0xffffff) * 0x1p-24f;
    return std::sqrt(-2 * std::log(u)) * std::cos(6.2831853f * v);
}

ROOT::RVec<RVecF> VaryPt(Floats pt, ULong64_t event) {
    ROOT::RVec<RVecF> varied{pt, pt};
    for (size_t i = 0; i < pt.size(); i++) {
        varied[0][i] *= 1.03f;
        varied[1][i] *= 1 + 0.05f * Gauss(event << 8 | i);
    }
    return varied;
}

RVecI SelectJets(Floats pt, Floats eta, Ints identity) {
    RVecI chosen;
    for (size_t i = 0; i < pt.size(); i++)
        if (pt[i] > 30 && std::abs(eta[i]) < 2.4 && identity[i] == 6) chosen.push_back(int(i));
    return chosen;
}

int CountTags(Ints jets, Floats score) {
    int count = 0;
    for (int i : jets) count += score[i] > 0.5;
    return count;
}

float SumPt(Ints jets, Floats pt) {
    float sum = 0;
    for (int i : jets) sum += pt[i];
    return sum;
}

float TopMass(Ints jets, Floats pt, Floats eta, Floats phi, Floats mass, Floats score) {
    const size_t n = jets.size();
    RVecF x(n), y(n);
    for (size_t i = 0; i < n; i++) {
        x[i] = pt[jets[i]] * std::cos(phi[jets[i]]);
        y[i] = pt[jets[i]] * std::sin(phi[jets[i]]);
    }
    std::array<size_t, 3> best{};
    float highest = -1;
    for (size_t a = 0; a < n; a++)
        for (size_t b = a + 1; b < n; b++)
            for (size_t c = b + 1; c < n; c++) {
                const float px = x[a] + x[b] + x[c], py = y[a] + y[b] + y[c], square = px * px + py * py;
                if (square > highest && std::max({score[jets[a]], score[jets[b]], score[jets[c]]}) > 0.5) {
                    highest = square;
                    best = {a, b, c};
                }
            }
    float z = 0, e = 0;
    for (size_t i : best) {
        const int j = jets[i];
        const float w = std::exp(eta[j]), pz = 0.5f * pt[j] * (w - 1 / w);
        z += pz;
        e += std::sqrt(pt[j] * pt[j] + pz * pz + mass[j] * mass[j]);
    }
    return std::sqrt(e * e - z * z - highest);
}

ROOT::RDF::RNode VaryWeight(ROOT::RDF::RNode events, double weight, bool wjets) {
    std::vector<std::string> tags;
    for (std::string jet : {"0", "1", "2", "3"})
        for (std::string way : {"_up", "_down"}) tags.push_back("btag_var_" + jet + way);
    if (wjets) tags.insert(tags.end(), {"scale_var_up", "scale_var_down"});
    auto vary = [=](Ints jets, Floats pt) {
        RVecD weights;
        for (int i = 0; i < 4; i++)
            for (double sign : {1, -1}) weights.push_back(weight * (1 + sign * 0.075 * pt[jets[i]] / 50));
        if (wjets)
            for (double factor : {1.025, 0.975}) weights.push_back(weight * factor);
        return weights;
    };
    return events.Define("w", [=] { return weight; }).Vary("w", vary, {"jets", "Jet_pt"}, tags, "w");
}

void Print(const char *sample, const char *region, ROOT::RDF::Experimental::RResultMap<TH1D> &histograms) {
    for (const std::string &key : histograms.GetKeys()) {
        std::printf("%s %s %s", sample, region, key.substr(key.find(':') + 1).c_str());
        for (int bin = 0; bin < 27; bin++) std::printf(" %.17g", histograms[key].GetBinContent(bin));
        std::puts("");
    }
}

void Analyse(const char *sample, const char *file, double weight) {
    ROOT::RDataFrame all("Events", file);
    auto events =
        all.Define("electrons", CountElectrons, {"Electron_pt", "Electron_eta", "Electron_cutBased", "Electron_sip3d"})
            .Define("muons", CountMuons, {"Muon_pt", "Muon_eta", "Muon_tightId", "Muon_sip3d", "Muon_pfRelIso04_all"})
            .Filter([](int e, int m) { return e + m == 1; }, {"electrons", "muons"})
            .Vary("Jet_pt", VaryPt, {"Jet_pt", "event"}, {"pt_scale_up", "pt_res_up"})
            .Define("jets", SelectJets, {"Jet_pt", "Jet_eta", "Jet_jetId"})
            .Filter([](Ints jets) { return jets.size() >= 4; }, {"jets"})
            .Define("tags", CountTags, {"jets", "Jet_btagCSVV2"});
    auto weighted = VaryWeight(events, weight, std::string(sample) == "wjets");
    const ROOT::RDF::TH1DModel axis{"", "", 25, 50, 550};
    auto one = weighted.Filter([](int tags) { return tags == 1; }, {"tags"})
                   .Define("x", SumPt, {"jets", "Jet_pt"})
                   .Histo1D<float, double>(axis, "x", "w");
    auto two = weighted.Filter([](int tags) { return tags >= 2; }, {"tags"})
                   .Define("x", TopMass, {"jets", "Jet_pt", "Jet_eta", "Jet_phi", "Jet_mass", "Jet_btagCSVV2"})
                   .Histo1D<float, double>(axis, "x", "w");
    auto ones = ROOT::RDF::Experimental::VariationsFor(one), twos = ROOT::RDF::Experimental::VariationsFor(two);
    Print(sample, "4j1b", ones);
    Print(sample, "4j2b", twos);
}

} // namespace

int main(int argc, char **argv) {
    for (int i = 1; i + 2 < argc; i += 3) Analyse(argv[i], argv[i + 1], std::stod(argv[i + 2]));
}
