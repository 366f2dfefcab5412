// Judges names by reflection, in the process that they are about. PowerShell can load it too.
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Text.Json;
using System.Text.RegularExpressions;

public static class Oracle
{
    const BindingFlags Declared = BindingFlags.Public | BindingFlags.NonPublic | BindingFlags.DeclaredOnly;
    static readonly HashSet<object> reached = new(new Identity());
    static readonly Queue<object> unvisited = new();
    static readonly HashSet<(Type Holder, string Field, Type Target)> links = new();

    // The file has a line "slot name" for each named static. Answers with those that are "wrong", and with the "types"
    // and "references" that can be reached from the others. All that it reached is kept alive.
    public static string Check(string path)
    {
        var fields = AppDomain.CurrentDomain.GetAssemblies().SelectMany(LoadableTypes).Where(type => !type.IsGenericType)
            .SelectMany(type => type.GetFields(Declared | BindingFlags.Static)).Where(field => !field.IsLiteral)
            .ToLookup(field => Spell(field.DeclaringType) + "." + Spell(field));
        var wrong = new List<string>();
        foreach (string[] claim in File.ReadLines(path).Select(line => line.Split(' ', 2)))
        {
            var found = fields[claim[1]].FirstOrDefault(field => IsAt(field, Convert.ToInt64(claim[0], 16)));
            if (found == null)
                wrong.Add(claim[1]);
            else if (!found.FieldType.IsValueType)
                Reach(found.GetValue(null));
        }
        while (unvisited.TryDequeue(out object holder))
            Visit(holder);
        return JsonSerializer.Serialize(new
        {
            wrong,
            types = reached.Select(item => item.GetType()).Distinct().Select(Spell),
            references = links.Select(link => new[] { Spell(link.Holder), link.Field, Spell(link.Target) }),
        });
    }

    static IEnumerable<Type> LoadableTypes(Assembly assembly)
    {
        try { return assembly.GetTypes(); }
        catch (ReflectionTypeLoadException partial) { return partial.Types.Where(type => type != null); }
    }

    // The slot of a struct points at its box, whose content starts one word in.
    static bool IsAt(FieldInfo field, long slot)
    {
        var method = new DynamicMethod("AddressOf", typeof(long), null, field.Module, skipVisibility: true);
        var code = method.GetILGenerator();
        code.Emit(OpCodes.Ldsflda, field);
        code.Emit(OpCodes.Conv_U8);
        code.Emit(OpCodes.Ret);
        var address = (Func<long>)method.CreateDelegate(typeof(Func<long>));
        return address() == (field.FieldType.IsValueType ? Marshal.ReadInt64((IntPtr)slot) + IntPtr.Size : slot);
    }

    static void Reach(object item)
    {
        if (item != null && reached.Add(item))
            unvisited.Enqueue(item);
    }

    static void Visit(object holder)
    {
        if (holder is not Array array)
            VisitFields(holder.GetType(), holder, "");
        else if (array.GetType().GetElementType() is { IsPrimitive: false, IsPointer: false } element)
            foreach (object item in array)
                if (element.IsValueType)
                    VisitStruct(array.GetType(), element, item, "");
                else
                    Reach(item);
    }

    // Reflection gives a Nullable<T> as its T.
    static void VisitStruct(Type holder, Type declared, object value, string path)
    {
        if (value != null && !value.GetType().IsPrimitive)
            VisitFields(holder, value, Nullable.GetUnderlyingType(declared) == null ? path : path + "value.");
    }

    static void VisitFields(Type holder, object owner, string path)
    {
        for (Type type = owner.GetType(); type != null; type = type.BaseType)
            foreach (var field in type.GetFields(Declared | BindingFlags.Instance))
            {
                if (field.FieldType.IsPointer || field.GetValue(owner) is not object value || value is IntPtr)
                    continue;
                if (field.FieldType.IsValueType)
                {
                    VisitStruct(holder, field.FieldType, value, path + Spell(field) + ".");
                    continue;
                }
                links.Add((holder, path + Spell(field), value.GetType()));
                Reach(value);
            }
    }

    static string Spell(FieldInfo field) => Regex.Replace(field.Name, @"^<(\D.*)>(k__BackingField|i__Field|P)$", "$1");

    static string Spell(Type type) => type.IsArray
        ? Spell(type.GetElementType()) + type.Name[type.Name.LastIndexOf('[')..]
        : Spell(type, type.GetGenericArguments());

    static string Spell(Type type, Type[] arguments)
    {
        int inherited = type.DeclaringType?.GetGenericArguments().Length ?? 0;
        string outer = type.IsNested ? Spell(type.DeclaringType, arguments[..inherited]) : type.Namespace;
        string name = type.Name == "<>c" ? "{lambdas}" : Regex.Replace(type.Name, @"`\d+$", "").Replace("\\", "");
        string own = string.Join(", ", arguments[inherited..].Select(Spell));
        return (outer == null ? "" : outer + ".") + name + (own == "" ? "" : $"<{own}>");
    }

    class Identity : IEqualityComparer<object>
    {
        bool IEqualityComparer<object>.Equals(object a, object b) => a == b;
        public int GetHashCode(object item) => RuntimeHelpers.GetHashCode(item);
    }
}
