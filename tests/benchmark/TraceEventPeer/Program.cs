// Reads a .nettrace with the TraceEvent library.
//   read FILE     decodes it and no more; prints the number of collections and the seconds that reading took
//   pauses FILE   prints the total pause, by the analysis behind PerfView's GCStats
//   events FILE   prints each of the runtime's events as a line of JSON
using System.Diagnostics;
using System.Text.Json;
using Microsoft.Diagnostics.Tracing;
using Microsoft.Diagnostics.Tracing.Analysis;
using Microsoft.Diagnostics.Tracing.Parsers;
using Microsoft.Diagnostics.Tracing.Parsers.Clr;

var watch = Stopwatch.StartNew();
using var source = new EventPipeEventSource(args[1]);
if (args[0] == "read")
{
    int collections = 0;
    source.Clr.GCStart += _ => collections++;
    source.Process();
    Console.WriteLine(FormattableString.Invariant($"{collections} {watch.Elapsed.TotalSeconds}"));
}
else if (args[0] == "pauses")
{
    source.NeedLoadedDotNetRuntimes();
    source.Process();
    Console.WriteLine(source.Processes().SelectMany(process => process.LoadedDotNetRuntime()?.GC.GCs ?? [])
        .Sum(gc => gc.PauseDurationMSec));
}
else
{
    source.Clr.All += Print;
    source.Clr.GCDynamicEvent.GCCommittedUsage += usage => Console.WriteLine(JsonSerializer.Serialize(new
    {
        name = "CommittedUsage",
        fields = new
        {
            usage.Version, usage.TotalCommittedInUse, usage.TotalCommittedInGlobalDecommit, usage.TotalCommittedInFree,
            usage.TotalCommittedInGlobalFree, usage.TotalBookkeepingCommitted,
        },
    }));
    new ClrRundownTraceEventParser(source).All += Print;
    source.Process();
}

static void Print(TraceEvent data)
{
    var fields = data.PayloadNames.Distinct().ToDictionary(name => name, name => data.PayloadByName(name));
    if (data is GCPerHeapHistoryTraceData heap)
        fields["Generations"] = Enumerable.Range(0, heap.Count).Select(i => heap.GenData((Gens)i)).Select(one => new[]
        {
            one.SizeBefore, one.FreeListSpaceBefore, one.FreeObjSpaceBefore, one.SizeAfter, one.FreeListSpaceAfter,
            one.FreeObjSpaceAfter, one.In, one.PinnedSurv, one.NonePinnedSurv, one.Budget,
        }).ToArray();
    if (data is GCGlobalHeapHistoryTraceData global)
        fields["Times"] = global.Times;
    Console.WriteLine(JsonSerializer.Serialize(
        new { name = data.EventName, time_ms = data.TimeStampRelativeMSec, thread = data.ThreadID, fields }));
}
