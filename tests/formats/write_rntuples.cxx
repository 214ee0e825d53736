// Writes tests/fixtures/rntuple-*.root with ROOT's own writer, so that the tests need no ROOT.
// Each value follows from its entry number; test_rntuple.py has the same formulas.
//
//   c++ write_rntuples.cxx $(root-config --cflags --libs) -o write_rntuples && cd ../fixtures && write_rntuples
#include <ROOT/RField.hxx>
#include <ROOT/RNTupleModel.hxx>
#include <ROOT/RNTupleWriter.hxx>
#include <TFile.h>

#include <functional>

namespace {

using Type = ROOT::ENTupleColumnType;
constexpr int kEntries = 300;

struct Table {
    std::unique_ptr<ROOT::RNTupleModel> model = ROOT::RNTupleModel::Create();
    ROOT::RNTupleWriteOptions options;
    std::vector<std::function<void(ROOT::REntry &, int)>> setters;

    Table() {
        options.SetInitialUnzippedPageSize(64);
        options.SetMaxUnzippedPageSize(512);
    }

    template <class T, class F> std::unique_ptr<ROOT::RField<T>> Make(std::string name, F value) {
        setters.push_back([=](ROOT::REntry &entry, int i) { *entry.GetPtr<T>(name) = value(i); });
        return std::make_unique<ROOT::RField<T>>(name);
    }

    template <class T, class F>
    void Add(
        std::string name, F value, std::function<void(ROOT::RField<T> &)> adjust = [](auto &) {}) {
        auto field = Make<T>(name, value);
        adjust(*field);
        model->AddField(std::move(field));
    }

    template <class T, class F> void Add(std::string name, F value, Type type) {
        Add<T>(name, value, [=](auto &field) { field.SetColumnRepresentatives({{type}}); });
    }

    // Four clusters in two groups.
    void Write(TFile &file, const char *name, std::function<void(ROOT::RNTupleWriter &, int)> before = nullptr) {
        auto writer = ROOT::RNTupleWriter::Append(std::move(model), name, file, options);
        for (int i = 0; i < kEntries; i++) {
            if (i == 100 || i == 101 || i == 230) writer->CommitCluster(i == 101);
            if (before) before(*writer, i);
            auto entry = writer->CreateEntry();
            for (auto &set : setters) set(*entry, i);
            writer->Fill(*entry);
        }
    }
};

std::vector<int> Run(int i) {
    std::vector<int> run;
    for (int k = 0; k < i % 4; k++) run.push_back(i + k);
    return run;
}

std::string Word(int i) { return std::string(i % 3, 'a' + i % 26); }
double Real(int i) { return (i - 150) / 8.; }

template <class T> void AddIntegers(Table &table, std::string name, Type plain, Type split) {
    auto value = [](int i) { return T(i % 7 * 0x9E3779B97F4A7C15ULL >> (64 - 8 * sizeof(T))); };
    table.Add<T>(name, value, plain);
    table.Add<T>(name + "_split", value, split);
}

void WriteEncodings(TFile &file) {
    Table t;
    t.Add<bool>("bit", [](int i) { return i % 3 == 0; });
    t.Add<char>("letter", [](int i) { return 'a' + i % 26; });
    t.Add<std::byte>("byte", [](int i) { return std::byte(i); });
    AddIntegers<std::int8_t>(t, "i8", Type::kInt8, Type::kInt8);
    AddIntegers<std::uint8_t>(t, "u8", Type::kUInt8, Type::kUInt8);
    AddIntegers<std::int16_t>(t, "i16", Type::kInt16, Type::kSplitInt16);
    AddIntegers<std::uint16_t>(t, "u16", Type::kUInt16, Type::kSplitUInt16);
    AddIntegers<std::int32_t>(t, "i32", Type::kInt32, Type::kSplitInt32);
    AddIntegers<std::uint32_t>(t, "u32", Type::kUInt32, Type::kSplitUInt32);
    AddIntegers<std::int64_t>(t, "i64", Type::kInt64, Type::kSplitInt64);
    AddIntegers<std::uint64_t>(t, "u64", Type::kUInt64, Type::kSplitUInt64);
    t.Add<float>("real_half", Real, Type::kReal16);
    t.Add<float>("real_single", Real, Type::kReal32);
    t.Add<float>("real_single_split", Real, Type::kSplitReal32);
    t.Add<double>("real_double", Real, Type::kReal64);
    t.Add<double>("real_double_split", Real, Type::kSplitReal64);
    t.Add<double>("real_double32", Real, Type::kSplitReal32);
    t.Add<double>("real_double16", Real, Type::kReal16);
    t.Add<float>("real_truncated", Real, [](auto &field) { field.SetTruncated(19); });
    t.Add<double>("real_quantised", Real, [](auto &field) { field.SetQuantized(-32., 31.875, 9); });
    t.Add<std::vector<int>>("run32", Run, Type::kIndex32);
    t.Add<std::vector<int>>("run64", Run, Type::kIndex64);
    t.Add<std::vector<int>>("run32_split", Run, Type::kSplitIndex32);
    t.Add<std::vector<int>>("run64_split", Run, Type::kSplitIndex64);
    t.Write(file, "encodings");
}

void WriteShapes(TFile &file) {
    using Choice = std::variant<int, std::string, std::vector<int>>;
    using Pairs = std::vector<std::pair<int, double>>;
    using Options = std::vector<std::optional<int>>;
    Table t;
    t.Add<std::string>("word", Word);
    t.Add<std::vector<std::string>>("words", [](int i) { return std::vector<std::string>(i % 3, Word(i / 2)); });
    t.Add<std::vector<std::vector<int>>>("runs", [](int i) { return std::vector(i % 3, Run(i)); });
    t.Add<std::array<std::vector<int>, 2>>("two", [](int i) { return std::array{Run(i), Run(i + 1)}; });
    t.Add<std::bitset<5>>("bits", [](int i) { return std::bitset<5>(i); });
    t.Add<std::optional<int>>("maybe", [](int i) { return i % 5 ? std::optional(i) : std::nullopt; });
    t.Add<std::optional<std::string>>("maybe_word",
                                      [](int i) { return i % 5 ? std::optional(Word(i)) : std::nullopt; });
    t.Add<Options>("maybes", [](int i) { return Options{i, std::nullopt, -i}; });
    t.Add<Choice>("choice", [](int i) { return i % 3 == 0 ? Choice(i) : i % 3 == 1 ? Choice(Word(i)) : Run(i); });
    t.Add<Pairs>("pairs", [](int i) { return Pairs(i % 3, {i, Real(i)}); });
    t.model->AddProjectedField(ROOT::RFieldBase::Create("firsts", "std::vector<int>").Unwrap(),
                               [](const std::string &name) { return name == "firsts" ? "pairs" : "pairs._0._0"; });
    t.model->AddProjectedField(std::make_unique<ROOT::RField<ROOT::RNTupleCardinality<std::uint32_t>>>("n"),
                               [](const std::string &) { return "pairs"; });
    t.model->AddField(std::make_unique<ROOT::RStreamerField>("streamed", "TNamed"));
    t.Write(file, "shapes");
}

// Fields that are added in the middle of the third cluster, and fields that change their representation.
void WriteChanges(TFile &file) {
    Table t;
    t.Add<float>("real", Real, [](auto &f) { f.SetColumnRepresentatives({{Type::kSplitReal32}, {Type::kReal16}}); });
    t.Add<std::vector<int>>("run", Run, [](auto &f) {
        f.SetColumnRepresentatives({{Type::kSplitIndex64}, {Type::kIndex32}});
    });
    t.Write(file, "changes", [&](ROOT::RNTupleWriter &writer, int i) {
        for (auto name : {"real", "run"})
            if (i == 100 || i == 230)
                ROOT::Internal::RFieldRepresentationModifier::SetPrimaryColumnRepresentation(
                    const_cast<ROOT::RFieldBase &>(writer.GetModel().GetConstField(name)), i == 100);
        if (i != 150) return;
        auto updater = writer.CreateModelUpdater();
        updater->BeginUpdate();
        updater->AddField(t.Make<double>("late", Real));
        updater->AddField(t.Make<std::vector<int>>("late_run", Run));
        updater->AddField(t.Make<std::string>("late_word", Word));
        updater->AddField(t.Make<std::array<int, 2>>("late_two", [](int k) { return std::array{k, -k}; }));
        updater->CommitUpdate();
    });
}

void WriteCompressed(TFile &file, const char *name, int compression, bool checksums = true) {
    Table t;
    t.options.SetCompression(compression);
    t.options.SetEnablePageChecksums(checksums);
    t.options.SetEnableSamePageMerging(checksums);
    t.Add<std::vector<int>>("run", Run);
    t.Write(file, name);
}

// Pages and envelopes that are larger than a key may be.
void WriteSmallKeys() {
    ROOT::RNTupleWriteOptions options;
    options.SetCompression(0);
    ROOT::Internal::RNTupleWriteOptionsManip::SetMaxKeySize(options, 200);
    auto model = ROOT::RNTupleModel::Create();
    auto run = model->MakeField<std::vector<int>>("run");
    auto writer = ROOT::RNTupleWriter::Recreate(std::move(model), "keys", "rntuple-small-keys.root", options);
    for (int i = 0; i < kEntries; i++) {
        *run = Run(i);
        writer->Fill();
    }
}

} // namespace

int main() {
    TFile file("rntuple-features.root", "RECREATE");
    WriteEncodings(file);
    WriteShapes(file);
    WriteChanges(file);
    WriteCompressed(file, "zlib", 101);
    WriteCompressed(file, "lzma", 201);
    WriteCompressed(file, "lz4", 404);
    WriteCompressed(file, "raw", 0);
    WriteCompressed(file, "unchecked", 0, false);
    WriteSmallKeys();
}
