/* xrootd.cc - the root:// transport: a shim over XrdCl, which has no C interface and finds credentials itself. */
#include "io/transport.h"
#include <XProtocol/XProtocol.hh>
#include <XrdCl/XrdClDefaultEnv.hh>
#include <XrdCl/XrdClFile.hh>
#include <XrdCl/XrdClFileSystem.hh>
#include <future>
#include <list>
#include <memory>
#include <mutex>

extern "C" {
#include "io/local.h"
#include "io/token.h"
}

namespace {

using XrdCl::OpenFlags;
using Status = XrdCl::XRootDStatus;

constexpr size_t MAX_PIECES = 1024;          /* in one vector read */
constexpr uint64_t MAX_PIECE_SIZE = 2097136; /* the protocol's limit */

bool check(const Status &status, barn_error *err) {
    if (status.IsOK()) return true;
    barn_code code = BARN_ERROR_IO;
    if (status.code == XrdCl::errAuthFailed || status.code == XrdCl::errInvalidArgs ||
        status.code == XrdCl::errRedirectLimit || status.code == XrdCl::errLocalError)
        code = BARN_ERROR_FAILED;
    if (status.code == XrdCl::errErrorResponse && status.errNo != kXR_IOError && status.errNo != kXR_ServerError &&
        status.errNo != kXR_Overloaded && status.errNo != kXR_FileNotOpen)
        code = status.errNo == kXR_NotFound ? BARN_ERROR_NOT_FOUND : BARN_ERROR_FAILED;
    if (status.code == XrdCl::errOperationExpired || status.code == XrdCl::errSocketTimeout)
        return barn_fail(err, code, "the server has not answered in time (BARN_TIMEOUT, XRD_REQUESTTIMEOUT)");
    g_autofree char *text = g_strchomp(g_strdup(status.ToStr().c_str()));
    const char *after_level = strstr(text, "] ");
    return barn_fail(err, code, "%s", after_level ? after_level + 2 : text);
}

/* XrdCl offers the token (the protocol ztn) to any server that asks. A URL can list the protocols to use, and that list
 * follows redirects. Here it is the user's own, or else all that XrdCl comes with, without ztn. */
std::string guard_token(const char *url) {
    XrdCl::URL parsed(url);
    if (!parsed.IsValid() || barn_token_may_go_to(parsed.GetHostName().c_str())) return url;
    XrdCl::URL::ParamsMap parameters = parsed.GetParams();
    std::string &wanted = parameters["xrd.wantprot"];
    if (wanted.empty()) wanted = g_getenv("XrdSecPROTOCOL") ? g_getenv("XrdSecPROTOCOL") : "gsi,krb5,sss,pwd,unix,host";
    g_auto(GStrv) names = g_strsplit(wanted.c_str(), ",", -1);
    wanted = "none"; /* an empty list would allow all */
    for (char **name = names; *name; name++)
        if (!strstr(*name, "ztn")) wanted += std::string(",") + *name;
    parsed.SetParams(parameters);
    return parsed.GetURL();
}

/* For a final failure, which the want of a token may have caused. */
void mention_token(const char *url, barn_error *err) {
    g_autofree char *token = nullptr;
    if (!err || err->code != BARN_ERROR_FAILED || !barn_token_find(&token, nullptr) || !token ||
        barn_token_may_go_to(XrdCl::URL(url).GetHostName().c_str()))
        return;
    g_autofree char *cause = g_strdup(err->message);
    barn_fail(err, BARN_ERROR_FAILED, "%s; " BARN_TOKEN_WITHHELD, cause);
}

/* XrdCl's own patience lasts for many minutes. A value that the user sets as XRD_NAME wins over these. */
void configure(unsigned timeout_s) {
    XrdCl::Env *settings = XrdCl::DefaultEnv::GetEnv();
    settings->PutInt("ConnectionWindow", int(timeout_s));
    settings->PutInt("ConnectionRetry", 1);
    int silence_s = int(timeout_s);
    if (g_getenv("XRD_REQUESTTIMEOUT") && !g_getenv("BARN_TIMEOUT")) settings->GetInt("RequestTimeout", silence_s);
    settings->PutInt("StreamTimeout", silence_s);
    settings->PutInt("StreamErrorWindow", 0);
    settings->PutInt("TimeoutResolution", 1);
}

/* The limit for tidying up. Any other request may take XrdCl's RequestTimeout unless the server is silent, since a busy
 * one asks to wait (kXR_wait). XrdCl counts whole seconds, so one more keeps the limit from being short. */
uint16_t time_for(unsigned timeout_s) { return uint16_t(timeout_s + 1); }

struct remote_file {
    std::string url, changed_at;
    unsigned timeout_s = 0;
    uint64_t size = UINT64_MAX;
    std::mutex lock;
    std::shared_ptr<XrdCl::File> open; /* null after a failure, so that the next try starts afresh */
};

std::shared_ptr<XrdCl::File> new_file(unsigned timeout_s) {
    auto close = [timeout_s](XrdCl::File *file) {
        if (file->IsOpen()) std::ignore = file->Close(time_for(timeout_s));
        delete file;
    };
    std::shared_ptr<XrdCl::File> file(new XrdCl::File, close);
    file->SetProperty("ReadRecovery", "false");
    file->SetProperty("WriteRecovery", "false");
    return file;
}

std::shared_ptr<XrdCl::File> connect(remote_file &remote, barn_error *err) {
    std::lock_guard<std::mutex> held(remote.lock);
    if (remote.open) return remote.open;
    auto file = new_file(remote.timeout_s);
    XrdCl::StatInfo *found = nullptr;
    if (!check(file->Open(remote.url, OpenFlags::Read), err) || !check(file->Stat(false, found), err)) return nullptr;
    std::unique_ptr<XrdCl::StatInfo> info(found);
    if (remote.size == UINT64_MAX) {
        remote.size = info->GetSize();
        remote.changed_at = std::to_string(info->GetModTime());
    }
    if (remote.size == info->GetSize()) return remote.open = file;
    barn_fail(err, BARN_ERROR_FORMAT, "the file changed on the server while it was read");
    return nullptr;
}

struct vector_read : XrdCl::ResponseHandler {
    XrdCl::ChunkList pieces;
    uint64_t size = 0;
    std::promise<Status> outcome;

    void HandleResponse(Status *status, XrdCl::AnyObject *response) override {
        std::unique_ptr<Status> owned_status(status);
        std::unique_ptr<XrdCl::AnyObject> owned_response(response);
        XrdCl::VectorReadInfo *info = nullptr;
        if (response) response->Get(info);
        if (status->IsOK() && (!info || info->GetSize() != size)) *status = Status(XrdCl::stError, XrdCl::errDataError);
        std::promise<Status>(std::move(outcome)).set_value(*status); /* the waiter may then free this object */
    }
};

std::list<vector_read> plan_reads(const barn_range *ranges, size_t count) {
    std::list<vector_read> reads;
    for (const barn_range *range = ranges; range < ranges + count; range++)
        for (uint64_t done = 0; done < range->size; done += MAX_PIECE_SIZE) {
            if (reads.empty() || reads.back().pieces.size() == MAX_PIECES) reads.emplace_back();
            auto size = uint32_t(MIN(MAX_PIECE_SIZE, range->size - done));
            reads.back().pieces.emplace_back(range->offset + done, size, static_cast<char *>(range->out) + done);
            reads.back().size += size;
        }
    return reads;
}

bool read_ranges(void *data, const barn_range *ranges, size_t count, uint64_t *requests, barn_error *err) {
    auto &remote = *static_cast<remote_file *>(data);
    auto file = connect(remote, err);
    if (!file) return false;
    std::list<vector_read> reads = plan_reads(ranges, count);
    std::list<std::future<Status>> outcomes;
    for (vector_read &read : reads) {
        outcomes.push_back(read.outcome.get_future());
        Status sent = file->VectorRead(read.pieces, nullptr, &read);
        if (!sent.IsOK()) read.outcome.set_value(sent);
    }
    *requests += reads.size();
    bool ok = true;
    for (std::future<Status> &outcome : outcomes) ok &= check(outcome.get(), ok ? err : nullptr);
    std::lock_guard<std::mutex> held(remote.lock);
    if (!ok && remote.open == file) remote.open = nullptr;
    return ok;
}

void *open_file(const char *url, unsigned timeout_s, uint64_t *size, uint8_t *head, barn_error *err) {
    configure(timeout_s);
    auto remote = std::make_unique<remote_file>();
    remote->url = guard_token(url);
    remote->timeout_s = timeout_s;
    if (!connect(*remote, err)) {
        mention_token(url, err);
        return nullptr;
    }
    *size = remote->size;
    barn_range range = {0, MIN(remote->size, uint64_t(BARN_STREAM_HEAD)), head};
    uint64_t requests = 0;
    return read_ranges(remote.get(), &range, 1, &requests, err) ? remote.release() : nullptr;
}

const char *file_tag(void *data) { return static_cast<remote_file *>(data)->changed_at.c_str(); }

void close_file(void *data) { delete static_cast<remote_file *>(data); }

bool write_file(const char *url, unsigned timeout_s, int fd, uint64_t size, barn_error *err) {
    constexpr size_t BLOCK = 8 << 20;
    using XrdCl::Access;
    auto file = new_file(timeout_s);
    Access::Mode mode = Access::UR | Access::UW | Access::GR | Access::OR;
    if (!check(file->Open(url, OpenFlags::Delete | OpenFlags::MakePath, mode), err)) return false;
    std::vector<char> block(MIN(size, BLOCK));
    for (uint64_t done = 0; done < size; done += BLOCK) {
        size_t count = MIN(size - done, BLOCK);
        if (barn_fd_read(fd, block.data(), count, int64_t(done)) < 0)
            return barn_fail_errno(err, "cannot read it back");
        if (!check(file->Write(done, uint32_t(count), block.data()), err)) return false;
    }
    return check(file->Close(), err);
}

bool store(const char *url, const char *temporary, unsigned timeout_s, int fd, uint64_t size, bool replace,
           barn_error *err) {
    configure(timeout_s);
    XrdCl::FileSystem server{XrdCl::URL(guard_token(url))};
    std::string from = XrdCl::URL(temporary).GetPathWithParams(), to = XrdCl::URL(url).GetPathWithParams();
    if (!replace) {
        XrdCl::StatInfo *info = nullptr;
        bool exists = check(server.Stat(to, info), err);
        delete info;
        if (exists) return barn_fail(err, BARN_ERROR_FAILED, "the file exists");
        if (err->code != BARN_ERROR_NOT_FOUND) return false;
    }
    if (write_file(guard_token(temporary).c_str(), timeout_s, fd, size, err) && check(server.Mv(from, to), err))
        return true;
    std::ignore = server.Rm(from, time_for(timeout_s));
    return false;
}

bool upload(const char *url, const char *temporary, unsigned timeout_s, int fd, uint64_t size, bool replace,
            barn_error *err) {
    if (store(url, temporary, timeout_s, fd, size, replace, err)) return true;
    mention_token(url, err);
    return false;
}

} // namespace

const barn_transport barn_module_transport = {open_file, read_ranges, file_tag, close_file, upload};
