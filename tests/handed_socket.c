/* handed_socket.c - preloaded into a server that would listen on every interface, and has no setting against that.
 * Whatever internet address it binds, it gets the socket that was handed to it as descriptor 3. See servers.py. */
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { HANDED = 3 };

int bind(int fd, const struct sockaddr *addr, socklen_t len) {
    if (addr->sa_family != AF_INET && addr->sa_family != AF_INET6) return (int)syscall(SYS_bind, fd, addr, len);
    return dup2(HANDED, fd) < 0 ? -1 : 0;
}
