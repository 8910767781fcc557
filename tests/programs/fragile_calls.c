/* Keeps making the calls that a stop by ptrace can spoil, and prints how many were spoilt. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <unistd.h>

enum { BLOCK = 4 << 20, ROUNDS = 100 };

static int pair[2];
static atomic_int spoilt, done, signals_sent, signals_taken;

static void *sends(void *unused)
{
    static char block[BLOCK];

    for (int round = 0; round < ROUNDS; round++) {
        spoilt += getrandom(block, BLOCK / 8, 0) != BLOCK / 8;
        block[BLOCK - 1] = (char)round;
        spoilt += write(pair[0], block, BLOCK) != BLOCK;
    }
    close(pair[0]);
    return unused;
}

static void take_signal(int number)
{
    (void)number;
    signals_taken++;
}

static void *naps(void *unused)
{
    int epoll = epoll_create1(0);
    struct epoll_event event;

    while (!done) {
        for (int i = 0; i < 200; i++, signals_sent++)
            raise(SIGUSR1);
        spoilt += epoll_wait(epoll, &event, 1, 1) != 0;
    }
    return unused;
}

int main(void)
{
    static char block[BLOCK];
    pthread_t sender, napper;

    signal(SIGUSR1, take_signal);
    socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
    pthread_create(&sender, NULL, sends, NULL);
    pthread_create(&napper, NULL, naps, NULL);
    for (int round = 0; round < ROUNDS; round++)
        spoilt += recv(pair[1], block, BLOCK, MSG_WAITALL) != BLOCK || block[BLOCK - 1] != (char)round;
    spoilt += read(pair[1], block, 1) != 0;
    done = 1;
    pthread_join(sender, NULL);
    pthread_join(napper, NULL);
    printf("%d calls spoilt, %d signals lost\n", spoilt, signals_sent - signals_taken);
    return 0;
}
