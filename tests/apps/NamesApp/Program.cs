// A heap of things that are hard to name. It reads one command a line and answers each with one line.
using System;
using System.Collections.Generic;
using System.IO;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.Loader;

static class Program
{
    static readonly List<object> kept = new();

    static void Main()
    {
        Zoo.Keeper.Fill();
        Console.WriteLine("ready");
        for (string line; (line = Console.ReadLine()) != null;)
            Console.WriteLine(Run(line.Split(' ', 2)));
    }

    static string Run(string[] words) => words[0] switch
    {
        "load" => Fill(new AssemblyLoadContext(null).LoadFromAssemblyPath(words[1])),
        "load-bytes" => Fill(Assembly.Load(File.ReadAllBytes(words[1]))),
        "emit" => EmitImpostor(),
        "check" => Oracle.Check(words[1]),
        _ => throw new ArgumentException(words[0]),
    };

    // `copy` is this same assembly again.
    static string Fill(Assembly copy)
    {
        kept.Add(copy);
        copy.GetType("Zoo.Keeper").GetMethod("Fill").Invoke(null, null);
        return "done";
    }

    // A generated class whose static has the name and the type of one in this assembly that is null.
    static string EmitImpostor()
    {
        var type = AssemblyBuilder.DefineDynamicAssembly(new AssemblyName("Generated"), AssemblyBuilderAccess.Run)
            .DefineDynamicModule("Generated").DefineType("Impostor", TypeAttributes.Public);
        type.DefineField("NeverSet", typeof(string), FieldAttributes.Public | FieldAttributes.Static);
        type.CreateType().GetField("NeverSet").SetValue(null, new string('x', 3));
        return "done";
    }
}
