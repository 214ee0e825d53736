/* library.cc - see library.h. */
#include <algorithm>
#include <arrow/array.h>
#include <arrow/c/bridge.h>
#include <arrow/chunked_array.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <arrow/util/key_value_metadata.h>
#include <arrow/util/thread_pool.h>
#include <glib.h>
#include <map>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/arrow/writer.h>
#include <set>

extern "C" {
#include "format/parquet/library.h"
}

using arrow::Result;
using arrow::Status;

namespace {

/* Carries an error of barn's through the library. */
struct own_error : arrow::StatusDetail {
    barn_error error{};
    const char *type_id() const override { return "barn"; }
    std::string ToString() const override { return error.message; }
};

Status status_of(const barn_error &error) {
    auto detail = std::make_shared<own_error>();
    detail->error = error;
    return Status::IOError(error.message).WithDetail(detail);
}

/* Runs `work`, so that neither a status nor an exception gets to C. */
template <typename Work> bool attempt(barn_code code, const char *what, barn_error *err, Work work) {
    Status status;
    try {
        status = work();
    } catch (const parquet::ParquetStatusException &exception) {
        status = exception.status();
    } catch (const std::bad_alloc &) {
        status = Status::OutOfMemory("");
    } catch (const std::exception &exception) {
        status = Status::Invalid(exception.what());
    }
    if (status.ok()) return true;
    if (auto own = std::dynamic_pointer_cast<own_error>(status.detail()))
        return barn_fail(err, own->error.code, "%s", own->error.message);
    if (status.IsOutOfMemory()) return barn_fail(err, BARN_ERROR_LIMIT, "out of memory");
    return barn_fail(err, status.IsNotImplemented() ? BARN_ERROR_UNSUPPORTED : code, "%s: %s", what,
                     status.message().c_str());
}

template <typename Work> bool reading(barn_error *err, Work work) {
    return attempt(BARN_ERROR_FORMAT, "cannot read it as Parquet", err, work);
}

template <typename Work> bool writing(barn_error *err, Work work) {
    return attempt(BARN_ERROR_FAILED, "cannot write Parquet", err, work);
}

/* The library has one file for all threads, and reads a column in the thread that asks for it. */
thread_local barn_fetch *own_fetch;

class scratch : public arrow::Buffer {
  public:
    barn_buffer room{};
    scratch() : Buffer(nullptr, 0) {}
    ~scratch() override { barn_buffer_clear(&room); }
    void hold(const uint8_t *bytes, int64_t size) {
        data_ = bytes;
        size_ = capacity_ = size;
    }
};

class input : public arrow::io::RandomAccessFile {
    barn_stream *stream;

  public:
    explicit input(barn_stream *from) : stream(from) {}
    Result<int64_t> GetSize() override { return barn_stream_size(stream); }
    /* The library calls these with and without leave to come back short. It asks only for what a sound file has. */
    Result<int64_t> ReadAt(int64_t offset, int64_t size, bool, void *out) override { return ReadAt(offset, size, out); }
    Result<std::shared_ptr<arrow::Buffer>> ReadAt(int64_t offset, int64_t size, bool) override {
        return ReadAt(offset, size);
    }
    Result<int64_t> ReadAt(int64_t offset, int64_t size, void *out) override {
        barn_error error;
        if (!barn_stream_read_at(stream, offset, size, out, nullptr, &error)) return status_of(error);
        return size;
    }
    Result<std::shared_ptr<arrow::Buffer>> ReadAt(int64_t offset, int64_t size) override {
        barn_error error;
        if (!barn_stream_check(stream, offset, size, &error)) return status_of(error);
        if (own_fetch && size > 0) {
            auto fetched = std::make_shared<scratch>();
            fetched->hold(barn_fetch_read(own_fetch, offset, size, &fetched->room, &error), size);
            if (!fetched->data()) return status_of(error);
            return fetched;
        }
        ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> buffer, arrow::AllocateBuffer(size));
        ARROW_RETURN_NOT_OK(ReadAt(offset, size, buffer->mutable_data()));
        return buffer;
    }
    /* Threads share the file, so it has no position. */
    Result<int64_t> Read(int64_t, void *) override { return Status::NotImplemented("reading in order"); }
    Result<std::shared_ptr<arrow::Buffer>> Read(int64_t) override { return Status::NotImplemented("reading in order"); }
    Status Seek(int64_t) override { return Status::NotImplemented("seeking"); }
    Result<int64_t> Tell() const override { return 0; }
    Status Close() override { return Status::OK(); }
    bool closed() const override { return false; }
};

class output : public arrow::io::OutputStream {
    barn_output *file;
    int64_t position = 0;

  public:
    explicit output(barn_output *to) : file(to) {}
    Status Write(const void *bytes, int64_t size) override {
        barn_error error;
        position += size;
        return barn_output_write(file, bytes, size, &error) ? Status::OK() : status_of(error);
    }
    Result<int64_t> Tell() const override { return position; }
    Status Close() override { return Status::OK(); }
    bool closed() const override { return false; }
};

/* A column of the flat batches, or a struct. */
struct member {
    std::string name;
    int column = -1;
    std::vector<member> members;
};

/* A name is split only if it is made of words, unlike "sum(Jet.pt)", and no other column has the name of a struct. */
bool is_path(const std::string &name, const std::set<std::string> &names) {
    if (!g_regex_match_simple("^[A-Za-z_]\\w*(\\.\\w+)+$", name.c_str(), G_REGEX_RAW, GRegexMatchFlags{})) return false;
    for (size_t dot = name.find('.'); dot != std::string::npos; dot = name.find('.', dot + 1))
        if (names.count(name.substr(0, dot))) return false;
    return true;
}

member nest(const std::vector<std::string> &names) {
    std::set<std::string> all(names.begin(), names.end());
    member root;
    for (size_t i = 0; i < names.size(); i++) {
        member *parent = &root;
        std::string rest = names[i];
        bool splits = is_path(rest, all);
        for (size_t dot = rest.find('.'); splits && dot != std::string::npos; dot = rest.find('.')) {
            std::string word = rest.substr(0, dot);
            auto &siblings = parent->members;
            auto found = std::find_if(siblings.begin(), siblings.end(), [&](member &m) { return m.name == word; });
            parent = found != siblings.end() ? &*found : &siblings.emplace_back(member{word, -1, {}});
            rest.erase(0, dot + 1);
        }
        parent->members.push_back({rest, static_cast<int>(i), {}});
    }
    return root;
}

std::shared_ptr<arrow::Field> nested_field(const member &node, const arrow::Schema &flat) {
    if (node.column >= 0) return flat.field(node.column)->WithName(node.name);
    arrow::FieldVector fields;
    for (const member &child : node.members) fields.push_back(nested_field(child, flat));
    return arrow::field(node.name, arrow::struct_(fields), false);
}

std::shared_ptr<arrow::Array> nested_array(const member &node, const std::shared_ptr<arrow::DataType> &type,
                                           const arrow::RecordBatch &flat) {
    if (node.column >= 0) return flat.column(node.column);
    arrow::ArrayVector arrays;
    for (const member &child : node.members)
        arrays.push_back(nested_array(child, type->field(static_cast<int>(arrays.size()))->type(), flat));
    return std::make_shared<arrow::StructArray>(type, flat.num_rows(), arrays);
}

} // namespace

struct parquet_reader {
    std::unique_ptr<parquet::arrow::FileReader> file;
    std::vector<uint64_t> rows;
    std::map<std::string, std::string> notes;
};

struct parquet_writer {
    std::shared_ptr<arrow::Schema> flat;
    member root;
    std::shared_ptr<arrow::DataType> nested;
    std::shared_ptr<arrow::internal::ThreadPool> pool;
    std::unique_ptr<parquet::arrow::FileWriter> file;
};

namespace {

Status read_footer(parquet_reader &reader, const parquet::FileMetaData &metadata, parquet_footer *footer) {
    uint64_t total = 0;
    for (int i = 0; i < metadata.num_row_groups(); i++) {
        int64_t rows = metadata.RowGroup(i)->num_rows();
        if (rows < 0 || rows > INT32_MAX) return Status::Invalid("a row group claims ", rows, " rows");
        total += reader.rows.emplace_back(rows);
    }
    if (total != static_cast<uint64_t>(metadata.num_rows()))
        return Status::Invalid("it claims ", metadata.num_rows(), " rows, and its row groups ", total);
    auto note = [&](const char *key) -> const char * {
        const auto &all = metadata.key_value_metadata();
        return all && all->Contains(key) ? (reader.notes[key] = *all->Get(key)).c_str() : nullptr;
    };
    *footer = {reader.rows.size(),   reader.rows.data(),     metadata.created_by().c_str(),
               note(PARQUET_LEDGER), note(PARQUET_LEFT_OUT), note("pandas")};
    return Status::OK();
}

/* A stored Arrow schema brings back extension types, such as Awkward's, of which one member cannot be read alone. */
Status forget_arrow_schema(const parquet::FileMetaData &metadata) {
    auto notes = std::const_pointer_cast<arrow::KeyValueMetadata>(metadata.key_value_metadata());
    return notes && notes->Contains("ARROW:schema") ? notes->Delete("ARROW:schema") : Status::OK();
}

parquet_reader *open_reader(barn_stream *stream, parquet_footer *footer, barn_error *err) {
    std::unique_ptr<parquet_reader> reader;
    bool ok = reading(err, [&]() -> Status {
        reader = std::make_unique<parquet_reader>();
        parquet::ReaderProperties properties;
        properties.set_page_checksum_verification(true);
        auto file = parquet::ParquetFileReader::Open(std::make_shared<input>(stream), properties);
        ARROW_RETURN_NOT_OK(read_footer(*reader, *file->metadata(), footer));
        ARROW_RETURN_NOT_OK(forget_arrow_schema(*file->metadata()));
        /* barn's threads share the reader, which must then keep no buffers of its own. */
        parquet::ArrowReaderProperties conversion(false);
        conversion.set_pre_buffer(false);
        conversion.set_arrow_extensions_enabled(false);
        return parquet::arrow::FileReader::Make(arrow::default_memory_pool(), std::move(file), conversion)
            .Value(&reader->file);
    });
    return ok ? reader.release() : nullptr;
}

bool export_schema(parquet_reader *reader, ArrowSchema *out, barn_error *err) {
    return reading(err, [&]() -> Status {
        std::shared_ptr<arrow::Schema> schema;
        ARROW_RETURN_NOT_OK(reader->file->GetSchema(&schema));
        return arrow::ExportSchema(*schema, out);
    });
}

bool locate_leaf(parquet_reader *reader, size_t group, size_t leaf, barn_range *range, barn_error *err) {
    return reading(err, [&]() -> Status {
        auto row_group = reader->file->parquet_reader()->metadata()->RowGroup(static_cast<int>(group));
        auto chunk = row_group->ColumnChunk(static_cast<int>(leaf));
        int64_t start = chunk->data_page_offset(), dictionary = chunk->dictionary_page_offset();
        range->offset = chunk->has_dictionary_page() && dictionary > 0 ? std::min(start, dictionary) : start;
        range->size = chunk->total_compressed_size();
        return Status::OK();
    });
}

bool read_leaf(parquet_reader *reader, barn_fetch *bytes, size_t group, size_t leaf, ArrowArray *out, barn_error *err) {
    own_fetch = bytes;
    bool ok = reading(err, [&]() -> Status {
        ARROW_ASSIGN_OR_RAISE(auto table,
                              reader->file->ReadRowGroup(static_cast<int>(group), {static_cast<int>(leaf)}));
        ARROW_ASSIGN_OR_RAISE(auto batch, table->CombineChunksToBatch());
        ARROW_RETURN_NOT_OK(batch->Validate());
        if (static_cast<uint64_t>(batch->num_rows()) != reader->rows[group])
            return Status::Invalid("a column of row group ", group, " has ", batch->num_rows(), " rows, and not ",
                                   reader->rows[group]);
        return arrow::ExportRecordBatch(*batch, out);
    });
    own_fetch = nullptr;
    return ok;
}

Result<std::shared_ptr<parquet::WriterProperties>> properties_for(const arrow::Schema &schema,
                                                                  const parquet_options &options) {
    parquet::WriterProperties::Builder builder;
    ARROW_ASSIGN_OR_RAISE(auto codec, arrow::util::Codec::GetCompressionType(options.codec));
    builder.created_by(options.creator)->compression(codec)->enable_page_checksum();
    if (options.level) builder.compression_level(options.level);
    /* Measured values hardly repeat, so a dictionary of them costs time and space. */
    std::shared_ptr<parquet::SchemaDescriptor> leaves;
    ARROW_RETURN_NOT_OK(parquet::arrow::ToParquetSchema(&schema, *builder.build(), &leaves));
    for (int i = 0; i < leaves->num_columns(); i++) {
        parquet::Type::type type = leaves->Column(i)->physical_type();
        if (type == parquet::Type::FLOAT || type == parquet::Type::DOUBLE)
            builder.disable_dictionary(leaves->Column(i)->path());
    }
    return builder.build();
}

parquet_writer *create_writer(barn_output *to, ArrowSchema *flat, const parquet_options *options, barn_error *err) {
    std::unique_ptr<parquet_writer> writer;
    bool ok = writing(err, [&]() -> Status {
        writer = std::make_unique<parquet_writer>();
        ARROW_ASSIGN_OR_RAISE(writer->flat, arrow::ImportSchema(flat));
        writer->root = nest(writer->flat->field_names());
        writer->nested = nested_field(writer->root, *writer->flat)->type();
        arrow::Schema schema(writer->nested->fields());
        ARROW_ASSIGN_OR_RAISE(auto properties, properties_for(schema, *options));
        parquet::ArrowWriterProperties::Builder conversion;
        if (options->threads > 1) {
            ARROW_ASSIGN_OR_RAISE(writer->pool, arrow::internal::ThreadPool::Make(static_cast<int>(options->threads)));
            conversion.set_use_threads(true)->set_executor(writer->pool.get());
        }
        return parquet::arrow::FileWriter::Open(schema, arrow::default_memory_pool(), std::make_shared<output>(to),
                                                properties, conversion.build())
            .Value(&writer->file);
    });
    return ok ? writer.release() : nullptr;
}

bool write_group(parquet_writer *writer, ArrowArray *group, barn_error *err) {
    return writing(err, [&]() -> Status {
        ARROW_ASSIGN_OR_RAISE(auto flat, arrow::ImportRecordBatch(group, writer->flat));
        for (int i = 0; i < flat->num_columns(); i++)
            if (!flat->column(i)->ValidateFull().ok()) /* all else is barn's own making */
                return Status::Invalid("'", flat->column_name(i), "' has text that is not UTF-8; leave it out");
        ARROW_ASSIGN_OR_RAISE(auto batch,
                              arrow::RecordBatch::FromStructArray(nested_array(writer->root, writer->nested, *flat)));
        ARROW_RETURN_NOT_OK(writer->file->NewBufferedRowGroup());
        return writer->file->WriteRecordBatch(*batch);
    });
}

bool add_note(parquet_writer *writer, const char *key, const char *value, barn_error *err) {
    return writing(err, [&] { return writer->file->AddKeyValueMetadata(arrow::key_value_metadata({key}, {value})); });
}

bool finish_writer(parquet_writer *writer, barn_error *err) {
    return writing(err, [&] { return writer->file->Close(); });
}

} // namespace

extern "C" BARN_INTERNAL const parquet_library barn_parquet_library = {
    .open = open_reader,
    .schema = export_schema,
    .locate = locate_leaf,
    .read = read_leaf,
    .close = [](parquet_reader *reader) { delete reader; },
    .create = create_writer,
    .write = write_group,
    .note = add_note,
    .finish = finish_writer,
    .discard = [](parquet_writer *writer) { delete writer; },
};
