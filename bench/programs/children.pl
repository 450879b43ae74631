# Usage: perl children.pl SEED
# Forks children that each send megabytes through a pipe in one call, under a timer. Like many
# scripts, it takes a blocking write to be complete. Exits with 3.
use strict;
use warnings;
use Digest::MD5;
use Time::HiRes qw(ualarm);

srand shift;
my $ticks = 0;
$SIG{ALRM} = sub { $ticks++ };
open my $log, '>', 'log' or die "log: $!";
for my $number (1 .. 4) {
    my $block = join ' ', map { int rand 1e6 } 1 .. 60_000;
    my $child = open(my $pipe, '-|') // die "fork: $!";
    if (!$child) {
        my $written = syswrite STDOUT, $block x 16;
        warn "child $number wrote $written bytes\n";
        exit $number;
    }
    ualarm 2000, 2000;
    my $digest = Digest::MD5->new;
    while (1) {
        my $count = sysread $pipe, my $bytes, 1 << 20;
        next if !defined $count && $!{EINTR};
        last if !$count;
        $digest->add($bytes);
    }
    select undef, undef, undef, 0.01 until $ticks >= $number;
    ualarm 0;
    close $pipe;
    print {$log} $digest->hexdigest, "\n";
    print "child $number exited with ", $? >> 8, "\n";
}
close $log or die "log: $!";
exit 3;
