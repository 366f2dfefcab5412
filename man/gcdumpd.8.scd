gcdumpd(8)

# NAME

gcdumpd - take and keep heap snapshots of .NET processes

# SYNOPSIS

*gcdumpd* [_OPTION_]...

# DESCRIPTION

*gcdumpd* takes heap snapshots over the .NET runtime's diagnostics socket, keeps
them in an SQLite store, and answers *gcdump-cli*(1). It collects nothing unless
a user or a rule of *gcdumpd.conf*(5) asks.

Each user sees only their own processes and snapshots. Root, the daemon's user
and the members of the group *gcdumpd-admin* see all of them.

It runs in the foreground, and logs one line for each event to standard error.
Under systemd it takes its socket from _gcdumpd.socket_, reports when it is
ready, feeds the watchdog and gives each line its priority.

# OPTIONS

```
@OPTIONS@
```

# SIGNALS

*SIGHUP*
	Reads the configuration again. If it has a mistake, the old one stands.

*SIGTERM*, *SIGINT*
	Ends the open sessions in order, and exits.

# FILES

_/etc/gcdumpd/gcdumpd.conf_
	The configuration.

_/var/lib/gcdumpd_
	The store.

_/run/gcdumpd/control.sock_
	The control socket.

# SEE ALSO

*gcdump-cli*(1), *gcdumpd.conf*(5)
