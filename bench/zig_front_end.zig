//! Runs the front end of Zig's compiler, which its standard library holds, on each file that is named.
const std = @import("std");

pub fn main() !void {
    const allocator = std.heap.smp_allocator;
    var paths = std.process.args();
    _ = paths.skip();
    while (paths.next()) |path| {
        const text = try std.fs.cwd().readFileAllocOptions(allocator, path, 1 << 28, null, .@"1", 0);
        defer allocator.free(text);
        var tree = try std.zig.Ast.parse(allocator, text, .zig);
        defer tree.deinit(allocator);
        var code = try std.zig.AstGen.generate(allocator, tree);
        code.deinit(allocator);
    }
}
