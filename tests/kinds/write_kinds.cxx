// Writes two files of the objects that hadd merges in a way of their own:  root -b -q write_kinds.cxx
void write_file(const char *path, int seed, std::vector<const char *> labels) {
    TFile file(path, "recreate");
    TRandom3 random(seed);
    TProfile profile("profile", "", 4, 0, 1), spread("spread", "", 4, 0, 1, "s");
    TProfile2D surface("surface", "", 2, 0, 1, 3, 0, 1);
    TEfficiency counted("counted", "", 4, 0, 1), weighted("weighted", "", 2, 0, 1, 2, 0, 1);
    weighted.SetUseWeightedEvents();
    TH1D grown("grown", "", 2, 0, 2), late("late", "", 2, 0, 2);
    TH2D mixed("mixed", "", 2, 0, 2, 3, 0, 1);
    grown.SetCanExtend(TH1::kAllAxes);
    late.SetCanExtend(TH1::kAllAxes);
    mixed.SetCanExtend(TH1::kXaxis);
    for (int i = 0; i < 400; i++) {
        double x = random.Uniform(-0.1, 1.1), y = random.Uniform(), z = random.Gaus(3), w = random.Uniform(0.5, 2);
        const char *label = labels[i % labels.size()];
        profile.Fill(x, z, w);
        spread.Fill(x, z);
        surface.Fill(x, y, z, w);
        counted.Fill(z > 3, x);
        weighted.FillWeighted(z > 3, w, x, y);
        grown.Fill(label, w);
        mixed.Fill(label, y, w);
        if (seed == 2) late.Fill(label, 1);
    }
    TGraph plain;
    TGraphErrors errors;
    TGraphAsymmErrors lopsided;
    for (int i = 0; i < 2 + seed; i++) {
        plain.SetPoint(i, random.Uniform(), random.Gaus());
        errors.SetPoint(i, random.Uniform(), random.Gaus());
        errors.SetPointError(i, 0.1, random.Uniform());
        lopsided.SetPoint(i, random.Uniform(), random.Gaus());
        lopsided.SetPointError(i, 0.1, 0.2, random.Uniform(), random.Uniform());
    }
    file.Write();
    plain.Write("plain");
    errors.Write("errors");
    lopsided.Write("lopsided");
}

void write_kinds() {
    write_file("kinds-1.root", 1, {"mm", "ee", "em"});
    write_file("kinds-2.root", 2, {"tt", "ee", "et", "mm", "mt"});
    gSystem->Exec("hadd -f -v 0 kinds-hadd.root kinds-1.root kinds-2.root");
}
