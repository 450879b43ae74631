/* Pipes, sockets and terminals that join the program to itself. */
#include "blocking.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pty.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

/* Fixed, since the kernel would let TCP's buffers grow until they hold a whole transfer. */
static void limit_buffers(int fd) {
    int bytes = 128 * KB;
    MUST(setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &bytes, sizeof bytes));
    MUST(setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &bytes, sizeof bytes));
}

int listen_on_loopback(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listener = (int)MUST(socket(AF_INET, SOCK_STREAM, 0));
    limit_buffers(listener);
    MUST(bind(listener, (struct sockaddr *)&address, sizeof address));
    MUST(listen(listener, 1));
    return listener;
}

static Channel open_tcp(void) {
    struct sockaddr_in address;
    socklen_t length = sizeof address;
    int listener = listen_on_loopback(), on = 1;
    int writer = (int)MUST(socket(AF_INET, SOCK_STREAM, 0));
    limit_buffers(writer);
    MUST(setsockopt(writer, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on));
    MUST(getsockname(listener, (struct sockaddr *)&address, &length));
    MUST(connect(writer, (struct sockaddr *)&address, length));
    int reader = (int)MUST(accept(listener, NULL, NULL));
    close(listener);
    return (Channel){reader, writer};
}

/* The writer is the terminal, and the reader is its master side. */
static Channel open_pty(void) {
    Channel channel;
    struct termios mode;
    MUST(openpty(&channel.reader, &channel.writer, NULL, NULL, NULL));
    MUST(tcgetattr(channel.writer, &mode));
    cfmakeraw(&mode);
    MUST(tcsetattr(channel.writer, TCSANOW, &mode));
    return channel;
}

Channel open_channel(ChannelKind kind) {
    int ends[2] = {-1, -1};
    if (kind == TCP)
        return open_tcp();
    if (kind == PTY)
        return open_pty();
    if (kind == PIPE)
        MUST(pipe(ends));
    else if (kind != NO_CHANNEL)
        MUST(socketpair(AF_UNIX, kind == UNIX_STREAM ? SOCK_STREAM : SOCK_SEQPACKET, 0, ends));
    return (Channel){ends[0], ends[1]};
}

void close_end(int *fd) {
    if (*fd >= 0)
        MUST(close(*fd));
    *fd = -1;
}

void put(const Trial *trial, size_t offset, size_t size) {
    expect_result(trial, or_errno(write(trial->channel.writer, trial->data + offset, size)),
                  (long)size);
}

/* Also waits until the bytes can be read, since TCP and terminals deliver them later. */
void preload(const Trial *trial, size_t size) {
    put(trial, 0, size);
    for (int ready = 0;; sleep_ms(1)) {
        MUST(ioctl(trial->channel.reader, FIONREAD, &ready));
        if ((size_t)ready >= size)
            return;
    }
}

void fill_channel(const Trial *trial) {
    while (send(trial->channel.writer, trial->data, KB, MSG_DONTWAIT) > 0)
        continue;
}
