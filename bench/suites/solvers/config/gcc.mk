CC = gcc
CFLAGS = -O2 -g
