// A heap whose content is known by construction. It reads one command a line and answers each with one line.
using System;
using System.Linq;
using System.Reflection;

static class Program
{
    static void Main()
    {
        Console.WriteLine("ready");
        for (string line; (line = Console.ReadLine()) != null;)
            Console.WriteLine(Run(line.Split(' ')) ?? "done");
    }

    // A command is a public method of Commands, in any letter case, with whole numbers as its arguments.
    static object Run(string[] words) =>
        typeof(Commands).GetMethod(words[0], BindingFlags.Public | BindingFlags.Static | BindingFlags.IgnoreCase)
            .Invoke(null, words.Skip(1).Select(word => (object)int.Parse(word)).ToArray());
}
