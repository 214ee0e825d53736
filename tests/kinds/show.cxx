// Prints what ROOT makes of each object in a file, as a name and then numbers:  root -b -q 'show.cxx("FILE")'
void show(const char *path) {
    TFile file(path);
    for (TObject *key : *file.GetListOfKeys()) {
        TObject *object = file.Get(key->GetName());
        printf("\n%s %s", key->GetName(), object->ClassName());
        auto print = [](double value, double below, double above) {
            printf(" %.17g %.17g %.17g", value, below, above);
        };
        if (auto *h = dynamic_cast<TH1 *>(object))
            for (int i = 1; i <= h->GetNbinsX(); i++)
                for (int j = 1; j <= h->GetNbinsY(); j++)
                    for (int k = 1; k <= h->GetNbinsZ(); k++) {
                        if (h->GetXaxis()->GetLabels() && !*h->GetXaxis()->GetBinLabel(i)) continue; // spare room
                        int bin = h->GetBin(i, j, k);
                        print(h->GetBinContent(bin), h->GetBinError(bin), h->GetBinError(bin));
                    }
        if (auto *e = dynamic_cast<TEfficiency *>(object))
            for (int i = 1; i <= e->GetTotalHistogram()->GetNbinsX(); i++)
                for (int j = 1; j <= e->GetTotalHistogram()->GetNbinsY(); j++) {
                    int bin = e->GetGlobalBin(i, j);
                    print(e->GetEfficiency(bin), e->GetEfficiencyErrorLow(bin), e->GetEfficiencyErrorUp(bin));
                }
        if (auto *g = dynamic_cast<TGraph *>(object))
            for (int i = 0; i < g->GetN(); i++)
                print(g->GetPointY(i), fmax(g->GetErrorYlow(i), 0), fmax(g->GetErrorYhigh(i), 0));
    }
    printf("\n");
}
