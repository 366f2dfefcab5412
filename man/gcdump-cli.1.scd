gcdump-cli(1)

# NAME

gcdump-cli - find what holds the memory of a .NET process

# SYNOPSIS

*gcdump-cli* _COMMAND_ [_ARGUMENT_]... [_OPTION_]...

# DESCRIPTION

*gcdump-cli* asks *gcdumpd*(8) to take heap snapshots of running .NET processes,
and answers questions about them. It uses the system's daemon if there is one.
Otherwise it starts a private daemon for the user, which exits when idle.

_TARGET_ is a pid or a process name: the entry assembly or the command, in any
letter case. _SNAP_ is a snapshot's id or label, *latest*, *latest~*_N_, an
app's name, or a .gcdump or .nettrace file. Durations are written 500ms, 90s,
15m, 6h or 7d, and sizes 512M or 2GiB.

@COMMANDS@

# EXIT STATUS

*0*
	Done.

*1*
	Failed.

*2*
	Wrong usage.

*3*
	Refused, to protect the target.

*4*
	*--fail* or *--fail-above* found growth.

# ENVIRONMENT

*GCDUMPD_STORE*
	The folder of a private store, whose daemon is started on demand.

*GCDUMPD_SOCKET*
	The socket of a running daemon.

# FILES

_/run/gcdumpd/control.sock_
	The system daemon's socket.

_~/.local/state/gcdumpd_
	The user's own store, or a link to it under *XDG_STATE_HOME*.

# EXAMPLES

Take six snapshots over ten minutes, and then ask what grew:

```
gcdump-cli collect Shop.Api --every 2m --count 6
gcdump-cli leaks Shop.Api
```

# SEE ALSO

*gcdumpd*(8), *gcdumpd.conf*(5)
