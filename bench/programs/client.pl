# Usage: server.py CLIENTS | perl client.pl CLIENTS SEED
# Reads a loopback port, sends it each request in one call, and prints a digest of each reply.
use strict;
use warnings;
use Digest::MD5 qw(md5_hex);
use IO::Socket::INET;

my ($clients, $seed) = @ARGV;
srand $seed;
chomp(my $port = <STDIN>);
for my $number (1 .. $clients) {
    my $request = pack('N*', map { rand 2**32 } 1 .. 25_000 + $number) x 80;
    my $server = IO::Socket::INET->new("127.0.0.1:$port") or die "connect: $@";
    my $sent = syswrite $server, pack('N', length $request) . $request;
    shutdown $server, 1;
    my $reply = do { local $/; <$server> };
    print "$sent ", length $reply, ' ', md5_hex($reply), "\n";
}
