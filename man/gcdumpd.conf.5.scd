gcdumpd.conf(5)

# NAME

gcdumpd.conf - rules and limits of gcdumpd

# DESCRIPTION

The system daemon reads _/etc/gcdumpd/gcdumpd.conf_. A daemon with a store of
its own reads _gcdumpd.conf_ in that store. *gcdumpd --check-config* checks the
file, and SIGHUP reloads it.

The file is UTF-8 text with *[section]* headings and *key = value* lines. Keys
and headings may have any letter case, and values may be quoted. A comment
starts with # or ; at the start of a line or after a blank. Durations are
written 90s, 15 min or 6h, sizes 512M or 2GiB, and shares 25%.

# [rule TITLE]

A rule watches every .NET process that matches all of its *name*, *unit*, *user*
and *container*, and needs at least one of them. Several rules may watch one
process.

*name*
	The entry assembly or the command, in any letter case.

*unit*
	The systemd service.

*user*
	A user's name or uid.

*container*
	The start of a container's id.

It needs at least one trigger. With *every* or *growth*, a process that has no
snapshot gets one as its baseline.

*every*
	The time since the process's last snapshot.

*growth*
	The share by which resident memory has grown since that snapshot.

*near_limit*
	Resident memory as a share of what it can grow to, under its cgroup's limit
	and the host's free memory. It fires earlier if a snapshot would soon be
	refused for lack of room, and again after each further 5% of growth.

These hold it back. They count every collection from the process, whoever asked
for it, and never refuse a user's own.

*warm_up*
	The least age of the process. Default: 1m.

*cooldown*
	The least time between two collections. It doubles with each failure in a
	row, from at least 1m up to 6h. Default: 10m, or *every* if that is shorter.

*pause_budget*
	The share of wall time for which the process may be paused. After a pause of
	1s, the default of 0.5% waits 200s.

*jitter*
	The longest random delay, so that replicas do not pause together. Near the
	limit it is at most 5s. Default: a tenth of *every* up to 5m, or else 30s.

*max_pause*
	A collection that is predicted to pause for longer is refused. Default: 10s.

*types_only*
	*yes* keeps totals by type and no graph. Default: *no*.

# [watch]

*check_every*
	How often the rules read /proc. Default: 5s.

# [store]

*limit*
	The size to which the store is pruned. Default: a tenth of its file system,
	but at least 256MiB and at most 2GiB.

# [metrics]

*listen*
	A port on 127.0.0.1, or a numeric address and a port, on which to serve
	/metrics to Prometheus. Whoever can connect sees the names of every user's
	apps and largest types. Default: no endpoint.

*apps*
	How many apps to show, the most recently collected first. Default: 50.

*types*
	How many of each app's largest types to show. Default: 10.

# EXAMPLE

```
[rule shop]
unit = shop.service
every = 6h
growth = 25%
near_limit = 80%

[metrics]
listen = 9464
```

# SEE ALSO

*gcdumpd*(8), *gcdump-cli*(1)
