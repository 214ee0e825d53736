// Writes the fixtures of test_habits.py: what people do to trees beyond filling branches.
//
//   cd ../fixtures && root -l -b -q ../root/write_habits.cxx
#include <ROOT/RNTupleModel.hxx>
#include <ROOT/RNTupleWriter.hxx>
#include <TFile.h>
#include <TObjString.h>
#include <TProfile.h>
#include <TSystem.h>
#include <TTree.h>
#include <TTreeFormula.h>

// Beside the tree goes what ROOT computes for each alias, as JSON: a list of values for each entry.
void write_aliases() {
    TTree tree("aliases", "");
    float x, v[4], u[2];
    int n;
    tree.Branch("x", &x);
    tree.Branch("n", &n);
    tree.Branch("v", v, "v[n]/F");
    tree.Branch("u", u, "u[2]/F");
    for (int i = 0; i < 12; i++) {
        x = i - 4.5, n = i % 4, u[0] = i, u[1] = -i;
        for (int k = 0; k < n; k++) v[k] = 10 * k + i;
        tree.Fill();
    }
    tree.SetWeight(0.5);
    const char *const aliases[][2] = {
        {"twice", "2*x"},
        {"same", "v"},
        {"nested", "twice*later"},
        {"later", "n+1"},
        {"powers", "-x^2 + 2^n^2 - x**-2 * -n"},
        {"order", "x-n-1 + x/2/4*3"},
        {"undefined", "x/n + sqrt(x) + log(x) + acos(x) + exp(-800*n)"},
        {"functions", "TMath::Hypot(x,n) + atan2(x,n) + max(x,n)*pi + TMath::Abs(x)"},
        {"good", "x>0 && n!=2 || !n"},
        {"bits", "(n&2) + (n|4) + (n<<3) + (x%3)"},
        {"scaled", "v*x"},
        {"shortest", "v[]+u"},
        {"hard", "v>=12"},
        {"second", "v[1]+x"},
        {"relative", "v-v[1]"},
    };
    for (auto alias : aliases) tree.SetAlias(alias[0], alias[1]);
    TString json;
    for (auto alias : aliases) {
        TTreeFormula formula("", alias[0], &tree);
        json += TString::Format("%s\"%s\": [", json.Length() ? ", " : "{", alias[0]);
        for (int i = 0; i < tree.GetEntries(); i++) {
            tree.LoadTree(i);
            json += i ? ", [" : "[";
            for (int k = 0, count = formula.GetNdata(); k < count; k++)
                json += TString::Format("%s%.17g", k ? ", " : "", formula.EvalInstance(k));
            json += "]";
        }
        json += "]";
    }
    tree.SetAlias("n", "x");
    tree.SetAlias("total", "Sum$(v)");
    tree.SetAlias("doubtful", "n%4*2");
    tree.SetAlias("circle", "circle+1");
    tree.Write();
    TObjString(json + "}").Write("computed");
}

void write_small_trees() {
    int first, second;
    TTree twice("twice", ""), by_branch("by_branch", ""), bare("bare", "");
    twice.Branch("x", &first);
    twice.Branch("x", &second);
    TBranch *branch = by_branch.Branch("x", &first);
    for (first = 0, second = 100; first < 5; first++, second++) {
        twice.Fill();
        branch->Fill();
    }
    for (TTree *tree : {&twice, &by_branch, &bare}) tree->Write();
}

// Each profile's title has the errors that ROOT gives for its bins.
void write_profiles() {
    for (const char *option : {"", "s", "i", "g"}) {
        TProfile profile(TString("profile_") + option, "", 2, 0, 2, option);
        for (double y : {1, 2, 6}) {
            profile.Fill(0.5, y, y / 2);
            profile.Fill(1.5, 3, 2);
        }
        profile.SetTitle(TString::Format("[%.17g, %.17g]", profile.GetBinError(1), profile.GetBinError(2)));
        profile.Write();
    }
}

void write_chars(TFile &file) {
    auto model = ROOT::RNTupleModel::Create();
    auto charge = model->MakeField<char>("charge");
    auto label = model->MakeField<std::string>("label");
    auto writer = ROOT::RNTupleWriter::Append(std::move(model), "chars", file);
    for (char value : {-1, 1, -1}) {
        *charge = value;
        *label = "µ";
        writer->Fill();
    }
}

// Copies a file while it is being written: saved after 200, 400 and 600 entries, and filled to 790.
void write_unclosed(const char *name, const char *how) {
    TFile file("live.root", "RECREATE");
    file.mkdir("dir")->cd();
    TTree tree("events", "");
    int x;
    tree.Branch("x", &x, 400);
    for (x = 0; x < 790; x++) {
        tree.Fill();
        if (x % 200 == 199) tree.AutoSave(how);
    }
    file.Flush();
    gSystem->CopyFile("live.root", name, true);
    gSystem->Unlink("live.root");
}

void write_habits() {
    {
        TFile file("root-habits.root", "RECREATE");
        write_aliases();
        write_small_trees();
        write_profiles();
        write_chars(file);
    }
    write_unclosed("unclosed.root", "FlushBaskets");
    write_unclosed("unclosed-saved.root", "SaveSelf");
}
