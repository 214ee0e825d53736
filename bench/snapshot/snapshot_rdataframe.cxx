// slim.barn for RDataFrame.  snapshot_rdataframe INPUT OUTPUT ALGORITHM LEVEL
#include <ROOT/RDataFrame.hxx>
#include <string>

int main(int argc, char **argv) {
    if (argc != 5) return 2;
    ROOT::RDF::RSnapshotOptions options;
    options.fCompressionAlgorithm = static_cast<ROOT::RCompressionSetting::EAlgorithm::EValues>(std::stoi(argv[3]));
    options.fCompressionLevel = std::stoi(argv[4]);
    ROOT::RDataFrame("Events", argv[1])
        .Filter([](unsigned muons) { return muons >= 1; }, {"nMuon"})
        .Snapshot("Events", argv[2], "^(run|luminosityBlock|event|MET_pt|MET_phi|nMuon|Muon_.*|nJet|Jet_.*)$", options);
}
