import { Controller, Get, HttpCode, Post, Query, UseGuards } from '@nestjs/common';
import { ApiOkResponse } from '@nestjs/swagger';
import { z } from 'zod';
import { InvalidError } from '../common/refusals';
import { Access } from '../http/access.decorator';
import { needsToolset, rethrowAsBadGateway } from '../http/toolset-routes';
import {
  type PagePiece,
  pagePieceSchema,
  ReadQuery,
  SearchQuery,
  type SearchResult,
  searchResultSchema,
  type SourceOverview,
  sourceOverviewSchema,
  SourceQuery,
} from './docs.dto';
import { ReadingService } from './reading.service';
import { SearchService } from './search.service';
import { SourcesService } from './sources/sources.service';
import { pageEnd } from './text/paging';

/** About the most text that a browser can lay out without a delay. */
const PIECE_CHARS = 100_000;

/** What the `llms_*` tools read, as data instead of text for a model. */
@Controller('api/v1/documentation')
@UseGuards(needsToolset('llms'))
export class DocsController {
  constructor(
    private readonly sources: SourcesService,
    private readonly searches: SearchService,
    private readonly reading: ReadingService,
  ) {}

  /**
   * List the documentation sources with their latest checks. Stale checks are refreshed in the
   * background.
   */
  @Get('sources')
  @Access('admin')
  @ApiOkResponse({ standardSchema: z.object({ items: z.array(sourceOverviewSchema) }) })
  async list(): Promise<{ items: SourceOverview[] }> {
    return { items: await this.sources.overview().catch(rethrowAsBadGateway) };
  }

  /** Check now whether one source, or all of them, are up. The list has the results. */
  @Post('checks')
  @Access('admin')
  @HttpCode(204)
  check(@Query() { source }: SourceQuery): Promise<void> {
    return this.sources.checkNow(source).catch(rethrowAsBadGateway);
  }

  /** Search the documentation, best hits first. */
  @Get('search')
  @Access('admin')
  @ApiOkResponse({ standardSchema: searchResultSchema })
  search(@Query() { q, source, scope }: SearchQuery): Promise<SearchResult> {
    if (scope !== 'full')
      return this.searches.indexHits(q, source ?? null).catch(rethrowAsBadGateway);
    if (!source) throw new InvalidError('A search of the full text needs a source.');
    return this.searches.fullTextHits(q, source).catch(rethrowAsBadGateway);
  }

  /** Read a page, or a section that a search found, as markdown. A long one comes in pieces. */
  @Get('page')
  @Access('admin')
  @ApiOkResponse({ standardSchema: pagePieceSchema })
  async read(@Query() { url, offset }: ReadQuery): Promise<PagePiece> {
    const { text, staleNote } = await this.reading.read(url).catch(rethrowAsBadGateway);
    const end = pageEnd(text, offset, PIECE_CHARS);
    const next_offset = end < text.length ? end : null;
    return { text: text.slice(offset, end), length: text.length, next_offset, note: staleNote };
  }
}
