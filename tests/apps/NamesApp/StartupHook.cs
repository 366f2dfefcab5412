// Puts the oracle into another app that reads lines, through DOTNET_STARTUP_HOOKS: it answers the "check" lines.
using System;
using System.IO;

class StartupHook : TextReader
{
    readonly TextReader input = Console.In;

    public static void Initialize() => Console.SetIn(new StartupHook());

    public override string ReadLine()
    {
        string line;
        while ((line = input.ReadLine()) != null && line.StartsWith("check "))
            Console.WriteLine(Oracle.Check(line["check ".Length..]));
        return line;
    }
}
